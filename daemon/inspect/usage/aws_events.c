#include "daemon/inspect/usage/aws_events.h"

#include "base/codec/encoding.h"
#include "base/reader.h"

enum {
	PRELUDE_SIZE = 12, /* the message's length, the headers' length, and a checksum of both */
	CHECKSUM_SIZE = 4,
	TYPE_BYTES = 6,
	TYPE_STRING = 7
};

/* Whether the headers are well formed. `*is_chunk` says whether the event's type is "chunk". */
static bool read_headers(struct slice headers, bool *is_chunk)
{
	/*
	 * The size of a value of each type: true, false, four integers, bytes, string, time and UUID.
	 */
	static const uint8_t sizes[] = {0, 0, 1, 2, 4, 8, 0, 0, 8, 16};
	struct reader reader = reader_of(headers);

	*is_chunk = false;
	while (reader.rest.length && !reader.failed) {
		struct slice name = reader_counted(&reader, 1);
		uint64_t type = reader_number(&reader, 1);
		if (type >= COUNT_OF(sizes))
			return false;

		bool has_length = type == TYPE_BYTES || type == TYPE_STRING;
		struct slice value =
			has_length ? reader_counted(&reader, 2) : reader_bytes(&reader, sizes[type]);
		if (slice_equal(name, SLICE(":event-type")))
			*is_chunk = slice_equal(value, SLICE("chunk"));
	}
	return !reader.failed;
}

/* Says whether the head now has `size` bytes. */
static bool fill_head(struct aws_events *events, struct slice *input, size_t size)
{
	for (; events->head_length < size && input->length; *input = slice_skip(*input, 1))
		events->head[events->head_length++] = input->data[0];
	return events->head_length >= size;
}

static bool read_head(struct aws_events *events, struct slice *input)
{
	if (!fill_head(events, input, PRELUDE_SIZE))
		return true;

	struct reader prelude = reader_of(slice_make(events->head, PRELUDE_SIZE));
	uint64_t total = reader_number(&prelude, 4);
	uint64_t size = PRELUDE_SIZE + reader_number(&prelude, 4);
	bool is_chunk;
	if (size > sizeof events->head || size + CHECKSUM_SIZE > total)
		return false;
	if (!fill_head(events, input, size))
		return true;
	if (!read_headers(slice_skip(slice_make(events->head, size), PRELUDE_SIZE), &is_chunk))
		return false;
	events->left = total - size;
	events->state = is_chunk ? AWS_EVENTS_BEFORE_KEY : AWS_EVENTS_PLAIN;
	return true;
}

static bool decode_digits(struct aws_events *events, struct buffer *json)
{
	struct slice digits = slice_make(events->digits, events->digit_count);

	events->digit_count = 0;
	return base64_decode(json, digits);
}

static bool read_chunk_byte(struct aws_events *events, char c, struct buffer *json)
{
	static const struct slice key = SLICE_INIT("\"bytes\"");

	if (events->state == AWS_EVENTS_BEFORE_KEY) {
		events->key_matched = c == key.data[events->key_matched] ? events->key_matched + 1
		                      : c == '"'                         ? 1
		                                                         : 0;
		if (events->key_matched == key.length)
			events->state = AWS_EVENTS_BEFORE_BASE64;
	} else if (c == '"') {
		events->state = events->state == AWS_EVENTS_BASE64 ? AWS_EVENTS_REST : AWS_EVENTS_BASE64;
		return decode_digits(events, json);
	} else if (events->state == AWS_EVENTS_BASE64 && c != '\\') { /* JSON may escape a slash */
		events->digits[events->digit_count++] = c;
		return events->digit_count < sizeof events->digits || decode_digits(events, json);
	}
	return true;
}

/* Reads the start of `data`, and sets `*count` to how many bytes that was. */
static bool read_payload(struct aws_events *events, struct slice data, struct buffer *json,
                         size_t *count)
{
	if (events->state == AWS_EVENTS_PLAIN) {
		*count = size_min(data.length, json->limit);
		buffer_add(json, slice_head(data, *count));
		return true;
	}
	for (*count = 0; *count < data.length && events->state != AWS_EVENTS_REST &&
	                 buffer_length(json) + AWS_EVENTS_ROOM_MIN <= json->limit;)
		if (!read_chunk_byte(events, data.data[(*count)++], json))
			return false;
	return true;
}

enum aws_events_result aws_events_step(struct aws_events *events, struct slice *input,
                                       struct buffer *json)
{
	if (events->state == AWS_EVENTS_HEAD)
		return read_head(events, input) ? AWS_EVENTS_GOES_ON : AWS_EVENTS_INVALID;

	size_t count = size_min(input->length, events->left);
	if (events->state != AWS_EVENTS_REST && events->left > CHECKSUM_SIZE &&
	    !read_payload(events, slice_head(*input, size_min(count, events->left - CHECKSUM_SIZE)),
	                  json, &count))
		return AWS_EVENTS_INVALID;
	*input = slice_skip(*input, count);
	events->left -= count;
	if (events->left)
		return AWS_EVENTS_GOES_ON;
	events->state = AWS_EVENTS_HEAD;
	events->head_length = events->digit_count = events->key_matched = 0;
	return AWS_EVENTS_MESSAGE_ENDS;
}
