#include "base/json/writer.h"

#include "base/codec/encoding.h"
#include "base/os/clock.h"
#include "base/text/plain.h"

/* The last byte tells whether a value came before, so the writer needs no state of its own. */
static void begin_value(struct buffer *out, const char *key)
{
	struct slice written = buffer_slice(out);
	const char *last = written.length ? &written.data[written.length - 1] : "\n";

	if (*last != '{' && *last != '[' && *last != '\n')
		buffer_add_byte(out, ',');
	if (key) {
		buffer_add_byte(out, '"');
		buffer_add_text(out, key);
		buffer_add(out, SLICE("\":"));
	}
}

void jsonw_open(struct buffer *out, const char *key, char bracket)
{
	begin_value(out, key);
	buffer_add_byte(out, bracket);
}

void jsonw_close(struct buffer *out, char bracket)
{
	buffer_add_byte(out, bracket);
}

/* Writes the character at the front, which is not plain ASCII, and returns its length. */
static size_t add_special(struct buffer *out, struct slice value)
{
	uint32_t code_point;
	size_t length = utf8_decode(value, &code_point);

	if (length == 0) {
		length = 1;
		code_point = (uint8_t)value.data[0];
	}
	if (code_point == '"' || code_point == '\\')
		buffer_add_byte(out, '\\');
	if (printable_length(value)) {
		buffer_add(out, slice_head(value, length));
	} else {
		const uint8_t unit[] = {(uint8_t)(code_point >> 8), (uint8_t)code_point};
		buffer_add(out, SLICE("\\u"));
		hex_encode(out, slice_make(unit, sizeof unit));
	}
	return length;
}

void jsonw_escape(struct buffer *out, struct slice value)
{
	while (value.length) {
		size_t length = plain_length(value);
		if (length)
			buffer_add(out, slice_head(value, length));
		else
			length = add_special(out, value);
		value = slice_skip(value, length);
	}
}

void jsonw_string(struct buffer *out, const char *key, struct slice value)
{
	begin_value(out, key);
	buffer_add_byte(out, '"');
	jsonw_escape(out, value);
	buffer_add_byte(out, '"');
}

void jsonw_text(struct buffer *out, const char *key, const char *value)
{
	if (value)
		jsonw_string(out, key, slice_of(value));
	else
		jsonw_raw(out, key, SLICE("null"));
}

void jsonw_number(struct buffer *out, const char *key, uint64_t value)
{
	begin_value(out, key);
	buffer_add_decimal(out, value);
}

void jsonw_boolean(struct buffer *out, const char *key, bool value)
{
	jsonw_raw(out, key, value ? SLICE("true") : SLICE("false"));
}

void jsonw_time(struct buffer *out, const char *key, int64_t wall)
{
	char storage[32];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	clock_format(&text, wall);
	jsonw_string(out, key, buffer_slice(&text));
}

void jsonw_raw(struct buffer *out, const char *key, struct slice value)
{
	begin_value(out, key);
	buffer_add(out, value);
}
