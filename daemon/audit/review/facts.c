#include "daemon/audit/review/facts.h"

#include "base/text/number.h"

/*
 * Returns the text after a key in keymoat's own compact JSON. The contents of a string cannot
 * match, because quotes in it are escaped. This runs for most of an agent's calls, and building a
 * tree for each would halve a report's speed.
 */
static struct slice after_key(struct slice detail, struct slice key)
{
	size_t at = slice_find(detail, key);

	if (at == 0 || at == detail.length || !slice_has(SLICE("{,"), detail.data[at - 1]))
		return SLICE("");
	return slice_skip(detail, at + key.length);
}

static bool read_count(struct slice detail, struct slice key, uint64_t *count)
{
	struct slice rest = after_key(detail, key);
	size_t length = 0;

	while (length < rest.length && ascii_is_digit(rest.data[length]))
		length++;
	return number_parse(slice_head(rest, length), UINT64_MAX, count);
}

bool facts_usage(const struct audit_entry *call, struct model_usage *usage)
{
	*usage = (struct model_usage){0};
	if (call->detail.length == 0)
		return false;

	bool has_input = read_count(call->detail, SLICE("\"input_tokens\":"), &usage->input);
	bool has_output = read_count(call->detail, SLICE("\"output_tokens\":"), &usage->output);
	struct slice rest = after_key(call->detail, SLICE("\"model\":\""));
	size_t length = 0;

	while (length < rest.length && rest.data[length] != '"')
		length += rest.data[length] == '\\' ? 2 : 1;
	usage->model = slice_head(rest, length);
	return has_input || has_output;
}

bool facts_omit_acts(const struct audit_entry *call)
{
	uint64_t count;

	return read_count(call->detail, SLICE("\"omitted\":"), &count);
}

int facts_compare(struct slice a, struct slice b)
{
	size_t shared = size_min(a.length, b.length);
	int order = shared ? memcmp(a.data, b.data, shared) : 0;

	return order ? order : (a.length > b.length) - (a.length < b.length);
}
