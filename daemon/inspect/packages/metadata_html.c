#include "daemon/inspect/packages/metadata_html.h"

#include "base/codec/encoding.h"
#include "policy/packages/package.h"

static const struct slice spaces = SLICE_INIT(" \t\n\f\r");

/* Takes the bytes before the first of `ends`. */
static struct slice take_until(struct slice *rest, struct slice ends)
{
	size_t length = 0;

	while (length < rest->length && !slice_has(ends, rest->data[length]))
		length++;

	struct slice taken = slice_head(*rest, length);
	*rest = slice_skip(*rest, length);
	return taken;
}

static void skip_spaces(struct slice *rest)
{
	while (rest->length && slice_has(spaces, rest->data[0]))
		*rest = slice_skip(*rest, 1);
}

/* Takes "= VALUE", if that comes next. */
static struct slice take_value(struct slice *rest)
{
	struct slice value;

	skip_spaces(rest);
	if (!slice_take_prefix(rest, SLICE("=")))
		return SLICE("");
	skip_spaces(rest);
	if (slice_take_prefix(rest, SLICE("\"")))
		slice_cut(rest, '"', &value);
	else if (slice_take_prefix(rest, SLICE("'")))
		slice_cut(rest, '\'', &value);
	else
		value = take_until(rest, spaces);
	return value;
}

static struct slice find_attribute(struct slice rest, struct slice wanted)
{
	for (skip_spaces(&rest); rest.length; skip_spaces(&rest)) {
		struct slice name = take_until(&rest, SLICE(" \t\n\f\r=")), value = take_value(&rest);

		if (slice_equal_caseless(name, wanted))
			return value;
	}
	return SLICE("");
}

/* Installers take a file's name from its URL, and not from the link's text. */
static bool keeps_link(struct slice attributes, const struct metadata_visitor *visitor)
{
	char storage[3 * PACKAGE_NAME_MAX];
	struct buffer file = buffer_fixed(storage, sizeof storage);
	struct slice url = find_attribute(attributes, SLICE("href"));
	struct slice path = take_until(&url, SLICE("?#")), segment;

	while (slice_cut(&path, '/', &segment))
		continue;
	percent_decode(&file, segment);

	struct metadata_entry entry = {METADATA_FILE, file.overflowed ? SLICE("") : buffer_slice(&file),
	                               find_attribute(attributes, SLICE("data-upload-time"))};
	return visitor->keeps(visitor->context, &entry);
}

static void end_tag(struct metadata_html *html, const struct metadata_visitor *visitor,
                    struct buffer *out)
{
	struct slice tag = buffer_slice(&html->tag);
	struct slice attributes = slice_skip(slice_head(tag, tag.length - 1), 1);
	struct slice name = take_until(&attributes, spaces);

	if (slice_equal_caseless(name, SLICE("a")))
		html->is_dropping = !keeps_link(attributes, visitor);
	if (out && !html->is_dropping)
		buffer_add(out, tag);
	if (slice_equal_caseless(name, SLICE("/a")))
		html->is_dropping = false;
	buffer_truncate(&html->tag, 0);
}

/* Returns the offset of the > that ends the tag, or the input's length. */
static size_t find_tag_end(struct metadata_html *html, struct slice input)
{
	for (size_t at = 0; at < input.length; at++) {
		char c = input.data[at];

		if (html->quote) {
			if (c == html->quote)
				html->quote = '\0';
			continue;
		}
		if (html->follows_equals && (c == '"' || c == '\''))
			html->quote = c;
		html->follows_equals = c == '=' || (html->follows_equals && slice_has(spaces, c));
		if (c == '>')
			return at;
	}
	return input.length;
}

bool metadata_html_read(struct metadata_html *html, struct slice input,
                        const struct metadata_visitor *visitor, struct buffer *out)
{
	html->tag.limit = METADATA_ENTRY_MAX;
	while (input.length) {
		if (buffer_length(&html->tag) == 0) {
			struct slice text = slice_head(input, slice_find(input, SLICE("<")));

			if (out && !html->is_dropping)
				buffer_add(out, text);
			input = slice_skip(input, text.length);
		}

		size_t end = find_tag_end(html, input);
		buffer_add(&html->tag, slice_head(input, end + 1));
		if (html->tag.overflowed)
			return false;
		if (end < input.length)
			end_tag(html, visitor, out);
		input = slice_skip(input, end + 1);
	}
	return true;
}
