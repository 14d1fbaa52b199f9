#include "policy/dotenv/dotenv.h"

#include "base/text/word.h"

#define BLANKS SLICE(" \t")
#define LINE_ENDS SLICE("\r\n")

static void skip_any(struct slice *rest, struct slice bytes)
{
	while (rest->length && slice_has(bytes, rest->data[0]))
		*rest = slice_skip(*rest, 1);
}

static struct slice take(struct slice *rest, size_t count)
{
	struct slice taken = slice_head(*rest, count);

	*rest = slice_skip(*rest, count);
	return taken;
}

static struct slice take_until(struct slice *rest, struct slice ends)
{
	size_t count = 0;

	while (count < rest->length && !slice_has(ends, rest->data[count]))
		count++;
	return take(rest, count);
}

static bool is_at_line_end(struct slice rest)
{
	return rest.length == 0 || slice_has(LINE_ENDS, rest.data[0]);
}

/* In single quotes a backslash is data, as in 'C:\', unless a quote follows it in mid-line. */
static bool is_escape(struct slice rest, char quote)
{
	return rest.data[0] == '\\' && rest.length > 1 &&
	       (quote == '"' || (rest.data[1] == quote && !is_at_line_end(slice_skip(rest, 2))));
}

static bool take_quoted(struct slice *rest, struct dotenv_entry *entry)
{
	size_t count = 0;

	entry->quote = take(rest, 1).data[0];
	while (count < rest->length && rest->data[count] != entry->quote)
		count += is_escape(slice_skip(*rest, count), entry->quote) ? 2 : 1;
	entry->written = take(rest, count);
	return take(rest, 1).length == 1;
}

/* Node's library starts a comment at any #. Ending there could leave half a password in view. */
static void take_unquoted(struct slice *rest, bool follows_blank, struct dotenv_entry *entry)
{
	size_t count = 0;

	for (; !is_at_line_end(slice_skip(*rest, count)); count++) {
		if (rest->data[count] == '#' && follows_blank)
			break;
		follows_blank = slice_has(BLANKS, rest->data[count]);
	}
	entry->written = slice_trim(take(rest, count));
}

static bool take_value(struct slice *rest, struct dotenv_entry *entry)
{
	size_t before = rest->length;

	skip_any(rest, BLANKS);
	if (rest->length && slice_has(SLICE("\"'`"), rest->data[0]))
		return take_quoted(rest, entry);
	take_unquoted(rest, rest->length < before, entry);
	return true;
}

static bool has_lower_case(struct slice text)
{
	for (size_t i = 0; i < text.length; i++)
		if (text.data[i] != ascii_upper(text.data[i]))
			return true;
	return false;
}

static bool take_assignment(struct slice *rest, struct dotenv_entry *entry)
{
	if (slice_take_prefix(rest, SLICE("export ")) || slice_take_prefix(rest, SLICE("export\t")))
		skip_any(rest, BLANKS);
	entry->name = take_until(rest, SLICE("=: \t\r\n"));
	if (entry->name.length == 0 || !word_has_only(entry->name, "_.-"))
		return false;
	if (slice_starts_with(*rest, SLICE(": "))) {
		take(rest, 1);
		return take_value(rest, entry);
	}
	skip_any(rest, BLANKS);
	if (slice_take_prefix(rest, SLICE("=")))
		return take_value(rest, entry);
	/* A name alone passes a variable on. Any other word is more likely a part of a value. */
	return !has_lower_case(entry->name);
}

enum dotenv_step dotenv_next(struct slice *rest, struct dotenv_entry *entry)
{
	skip_any(rest, SLICE(" \t\r\n"));
	if (rest->length == 0)
		return DOTENV_END;

	struct slice after = *rest;
	*entry = (struct dotenv_entry){0};
	if (after.data[0] != '#' && !take_assignment(&after, entry))
		return DOTENV_INVALID;
	skip_any(&after, BLANKS);
	if (slice_take_prefix(&after, SLICE("#")))
		entry->comment = take_until(&after, LINE_ENDS);
	if (!is_at_line_end(after) || slice_has(slice_head(*rest, rest->length - after.length), '\0'))
		return DOTENV_INVALID;
	*rest = after;
	return DOTENV_ENTRY;
}

struct slice dotenv_value(const struct dotenv_entry *entry, struct arena *arena)
{
	static const char escapes[] = "nrt\"\\", meanings[] = "\n\r\t\"\\";
	char *value = ARENA_NEW(arena, char, entry->written.length + 1);
	size_t length = 0;

	for (struct slice rest = entry->written; rest.length;) {
		const char *escape = entry->quote == '"' && is_escape(rest, '"')
		                         ? memchr(escapes, rest.data[1], sizeof escapes - 1)
		                         : NULL;

		if (slice_starts_with(rest, SLICE("\r\n")))
			take(&rest, 1);
		value[length++] = *(escape ? &meanings[escape - escapes] : rest.data);
		take(&rest, escape ? 2 : 1);
	}
	return slice_make(value, length);
}

bool dotenv_is_computed(const struct dotenv_entry *entry)
{
	struct slice text = entry->written;

	return entry->quote != '\'' && (slice_find(text, SLICE("${")) < text.length ||
	                                slice_find(text, SLICE("$(")) < text.length);
}
