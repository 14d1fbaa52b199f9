#include "base/codec/sse.h"

/* `matched` is an index into this. Only the first line may have the byte order mark. */
static const char prefix[] = "\xef\xbb\xbf"
							 "data:";

enum {
	AFTER_MARK = 3,
	AFTER_PREFIX = sizeof prefix - 1,
	/* Keeps the search for an LF linear in a stream whose lines end with CR alone. */
	TEXT_PIECE_MAX = 512,
};

static bool ends_line(char c)
{
	return c == '\r' || c == '\n';
}

static size_t text_length(struct slice text)
{
	size_t length = size_min(text.length, TEXT_PIECE_MAX);
	const char *end = memchr(text.data, '\n', length);

	length = end ? (size_t)(end - text.data) : length;
	end = memchr(text.data, '\r', length);
	return end ? (size_t)(end - text.data) : length;
}

static struct sse_piece take(enum sse_token token, struct slice *input, size_t length)
{
	struct sse_piece piece = {token, slice_head(*input, length)};

	*input = slice_skip(*input, length);
	return piece;
}

static enum sse_token end_line(struct sse_reader *reader)
{
	bool is_data = reader->matched == AFTER_PREFIX;
	bool is_empty = reader->matched == AFTER_MARK && !reader->is_other;

	reader->matched = AFTER_MARK;
	reader->is_other = false;
	return is_data ? SSE_DATA_END : is_empty ? SSE_EVENT_END : SSE_OTHER_END;
}

struct sse_piece sse_reader_next(struct sse_reader *reader, struct slice *input)
{
	const char *text = input->data;
	bool completes_crlf = reader->follows_return && text[0] == '\n';
	size_t at = 0;

	reader->follows_return = text[0] == '\r';
	if (reader->matched == 0 && text[0] != prefix[0])
		reader->matched = AFTER_MARK;
	if (ends_line(text[0]))
		return take(completes_crlf ? SSE_LINE_FEED : end_line(reader), input, 1);
	if (reader->matched < AFTER_PREFIX && !reader->is_other) {
		for (; at < input->length && text[at] == prefix[reader->matched]; at++)
			if (++reader->matched == AFTER_PREFIX)
				return take(SSE_DATA_START, input, at + 1);
		reader->is_other = at < input->length && !ends_line(text[at]);
	}
	at += text_length(slice_skip(*input, at));
	return take(reader->matched == AFTER_PREFIX ? SSE_DATA : SSE_OTHER, input, at);
}
