#include "policy/find/npmrc.h"

#include "policy/find/machine.h"

struct slice npmrc_unquote(struct slice text)
{
	struct slice inner;

	text = slice_trim(text);
	if (text.length && slice_has(SLICE("\"'"), text.data[0])) {
		struct slice rest = slice_skip(text, 1);
		if (slice_cut(&rest, text.data[0], &inner))
			return inner;
	}
	return slice_trim(
		slice_head(text, size_min(slice_find(text, SLICE(";")), slice_find(text, SLICE("#")))));
}

bool npmrc_next(struct slice *text, struct slice *key, struct slice *value)
{
	while (text->length) {
		*value = machine_take_line(text);
		/* npm's own settings end at the first [section]. */
		if (slice_starts_with(*value, SLICE("[")))
			return false;
		if (slice_cut(value, '=', key)) {
			*key = npmrc_unquote(*key);
			*value = npmrc_unquote(*value);
			return true;
		}
	}
	return false;
}

struct slice npmrc_get(struct slice text, struct slice key)
{
	struct slice found = {0};

	for (struct slice name, value; npmrc_next(&text, &name, &value);)
		if (slice_equal(name, key))
			found = value;
	return found;
}
