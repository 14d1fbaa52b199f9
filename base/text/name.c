#include "base/text/name.h"

static const struct {
	struct slice bytes;
	char letter;
} non_ascii_letters[] = {
	{SLICE_INIT("\u212a"), 'k'},
	{SLICE_INIT("\u0130"), 'i'},
	{SLICE_INIT("\u0131"), 'i'},
	{SLICE_INIT("\u017f"), 's'},
};

char name_take_non_ascii(struct slice *name)
{
	char byte = name->data[0];

	for (size_t i = 0; i < COUNT_OF(non_ascii_letters); i++)
		if (slice_take_prefix(name, non_ascii_letters[i].bytes))
			return non_ascii_letters[i].letter;
	*name = slice_skip(*name, 1);
	return byte;
}

void name_fold(struct buffer *out, struct slice name)
{
	while (name.length)
		buffer_add_byte(out, name_take_folded(&name));
}

bool name_equal_folded(struct slice a, struct slice b)
{
	while (a.length && b.length)
		if (name_take_folded(&a) != name_take_folded(&b))
			return false;
	return a.length == b.length;
}

static bool is_bracket(char c)
{
	return c == '[' || c == ']';
}

bool name_is_separator(char c)
{
	return c == '_' || c == '-' || c == '.' || c == '/' || c == ' ' || is_bracket(c);
}

/* Skips to the first word. Returns true if it skipped a separator that servers do not ignore. */
static bool skip_start(struct slice *name)
{
	bool is_prefixed = false;

	for (; name->length && name_is_separator(name->data[0]); *name = slice_skip(*name, 1))
		is_prefixed |= name->data[0] != ' ' && !is_bracket(name->data[0]);
	return is_prefixed;
}

/* Skips to the next word. Returns true if it skipped a bracket. */
static bool skip_separators(struct slice *name)
{
	bool has_bracket = false;

	for (; name->length && name_is_separator(name->data[0]); *name = slice_skip(*name, 1))
		has_bracket |= is_bracket(name->data[0]);
	return has_bracket;
}

bool name_reads_as(struct slice sent, struct slice name)
{
	/* This runs for every header, and nearly every pair is settled by one of these two tests. */
	if (sent.length && name.length && ascii_is_letter(sent.data[0]) &&
	    ascii_is_letter(name.data[0]) && ascii_lower(sent.data[0]) != ascii_lower(name.data[0]))
		return false;
	if (slice_equal_caseless(sent, name))
		return true;
	if (skip_start(&sent) != skip_start(&name))
		return false;
	for (; name.length; skip_separators(&name)) {
		skip_separators(&sent);
		if (sent.length == 0 || name_take_folded(&sent) != name_take_folded(&name))
			return false;
	}
	return skip_separators(&sent) || sent.length == 0 || sent.data[0] == '\0';
}
