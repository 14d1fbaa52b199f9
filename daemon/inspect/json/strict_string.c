#include "daemon/inspect/json/strict_string.h"

#include "base/json/reader.h"
#include "base/text/name.h"
#include "daemon/inspect/json/strict_json.h"

size_t strict_string_length(struct slice text)
{
	for (size_t at = 1;;) {
		size_t end = at + slice_find(slice_skip(text, at), SLICE("\"")), escapes = 0;
		while (text.data[end - 1 - escapes] == '\\')
			escapes++;
		if (escapes % 2 == 0 || end == text.length)
			return end + 1;
		at = end + 1;
	}
}

static struct slice inside(struct slice value)
{
	if (strict_json_kind(value) != STRICT_STRING)
		return (struct slice){0};
	return slice_make(value.data + 1, value.length - 2);
}

struct slice strict_string_decode(struct buffer *out, struct slice value, bool folds)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(value.length);
	struct slice text = inside(value);

	if (!folds) {
		json_unescape(out, text);
	} else if (slice_has(text, '\\')) {
		json_unescape(&plain, text);
		name_fold(out, buffer_slice(&plain));
	} else {
		name_fold(out, text);
	}
	return buffer_slice(out);
}

bool strict_string_is(struct slice key, const char *name)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(key.length);

	if (!slice_has(key, '\\'))
		return name_equal_folded(inside(key), slice_of(name));
	return name_equal_folded(strict_string_decode(&plain, key, false), slice_of(name));
}

static struct slice decode_into(struct arena *arena, struct slice value, bool folds)
{
	size_t most = inside(value).length;
	struct buffer out = buffer_fixed(arena_new(arena, most, 1), most);

	return strict_string_decode(&out, value, folds);
}

struct slice strict_json_text(struct slice value, struct arena *arena)
{
	return slice_has(inside(value), '\\') ? decode_into(arena, value, false) : inside(value);
}

struct slice strict_json_folded(struct slice value, struct arena *arena)
{
	return decode_into(arena, value, true);
}
