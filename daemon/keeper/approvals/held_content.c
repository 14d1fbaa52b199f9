#include "daemon/keeper/approvals/held_content.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"

/* Many JSON readers refuse a NUL, so a single one would hide the whole list from the operator. */
static void write_without_nul(struct buffer *out, const char *key, struct slice rest)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);

	for (struct slice before; slice_has(rest, '\0') && slice_cut(&rest, '\0', &before);) {
		buffer_add(&text, before);
		utf8_encode(&text, 0xfffd);
	}
	buffer_add(&text, rest);
	jsonw_string(out, key, buffer_slice(&text));
}

void held_content_write(struct buffer *out, const struct approval_content *content)
{
	if (content->query.length)
		jsonw_string(out, "query", slice_skip(content->query, strlen("?")));
	if (content->body.length || content->has_more) {
		write_without_nul(out, "body", content->body);
		jsonw_boolean(out, "body_complete", !content->has_more);
	}
}

static bool is_text(struct slice bytes)
{
	for (uint32_t code_point; bytes.length;) {
		size_t length = utf8_decode(bytes, &code_point);
		if (length == 0 || code_point == 0)
			return false;
		bytes = slice_skip(bytes, length);
	}
	return true;
}

void held_content_write_exact(struct buffer *out, const struct approval_content *content)
{
	SCOPED(buffer_release) struct buffer encoded = buffer_growing(SIZE_MAX / 2);
	struct reader fields = reader_of(content->fields);

	jsonw_open(out, "headers", '[');
	for (struct field field; approval_content_next_field(&fields, &field);) {
		jsonw_open(out, NULL, '[');
		jsonw_string(out, NULL, field.name);
		jsonw_string(out, NULL, field.value);
		jsonw_close(out, ']');
	}
	jsonw_close(out, ']');
	if (!is_text(content->body)) {
		base64_encode(&encoded, content->body);
		jsonw_string(out, "body_base64", buffer_slice(&encoded));
	}
}
