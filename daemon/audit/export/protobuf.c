#include "daemon/audit/export/protobuf.h"

#include "base/codec/encoding.h"
#include "base/reader.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_COUNTED = 2,
	WIRE_FIXED32 = 5,
};

enum {
	VARINT_SIZE_MAX = 10
};

static void add_varint(struct buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_add_number(out, (value & 0x7f) | 0x80, 1);
	buffer_add_number(out, value, 1);
}

static void add_tag(struct buffer *out, unsigned field, enum wire_type type)
{
	add_varint(out, field << 3 | type);
}

void protobuf_add_varint(struct buffer *out, unsigned field, uint64_t value)
{
	add_tag(out, field, WIRE_VARINT);
	add_varint(out, value);
}

void protobuf_add_fixed64(struct buffer *out, unsigned field, uint64_t value)
{
	add_tag(out, field, WIRE_FIXED64);
	buffer_add_number(out, __builtin_bswap64(value), 8);
}

void protobuf_add_bytes(struct buffer *out, unsigned field, struct slice bytes)
{
	add_tag(out, field, WIRE_COUNTED);
	add_varint(out, bytes.length);
	buffer_add(out, bytes);
}

void protobuf_add_string(struct buffer *out, unsigned field, struct slice text)
{
	size_t start = buffer_length(out);

	while (text.length) {
		uint32_t code_point;
		size_t length = utf8_decode(text, &code_point);

		buffer_add(out, length ? slice_head(text, length) : SLICE("\xef\xbf\xbd"));
		text = slice_skip(text, length ? length : 1);
	}
	protobuf_wrap(out, field, start);
}

void protobuf_wrap(struct buffer *out, unsigned field, size_t start)
{
	char storage[2 * VARINT_SIZE_MAX];
	struct buffer head = buffer_fixed(storage, sizeof storage);
	size_t length = buffer_length(out) - start;

	add_tag(&head, field, WIRE_COUNTED);
	add_varint(&head, length);

	size_t added = buffer_length(&head);
	char *end = buffer_reserve(out, added);
	if (!end)
		return;
	memmove(end - length + added, end - length, length);
	memcpy(end - length, storage, added);
	buffer_commit(out, added);
}

static uint64_t read_varint(struct reader *reader)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < VARINT_SIZE_MAX; i++) {
		uint64_t byte = reader_number(reader, 1);

		value |= (byte & 0x7f) << 7 * i;
		if (byte < 0x80)
			return value;
	}
	reader->failed = true;
	return 0;
}

struct protobuf_value protobuf_find(struct slice message, unsigned field)
{
	struct reader reader = reader_of(message);
	struct protobuf_value found = {0};

	while (reader.rest.length && !reader.failed) {
		uint64_t tag = read_varint(&reader), type = tag & 7;
		struct protobuf_value value = {0};

		if (type == WIRE_VARINT)
			value.number = read_varint(&reader);
		else if (type == WIRE_COUNTED)
			value.bytes = reader_bytes(&reader, read_varint(&reader));
		else if (type == WIRE_FIXED64 || type == WIRE_FIXED32)
			reader_bytes(&reader, type == WIRE_FIXED64 ? 8 : 4);
		else
			break;
		if (!reader.failed && tag >> 3 == field)
			found = value;
	}
	return found;
}
