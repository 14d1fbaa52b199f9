#include "daemon/wire/http1/http1_body.h"

#include "base/text/number.h"
#include "daemon/wire/http1/http1_tidy.h"

enum {
	CHUNK_LINE_MAX = 4096
};

struct http1_body http1_body_of(const struct message *message)
{
	switch (message->body) {
	case BODY_SIZED:
		return (struct http1_body){.state = HTTP1_BODY_SIZED, .left = message->length};
	case BODY_STREAMED:
		return (struct http1_body){.state = HTTP1_CHUNK_SIZE, .is_answer = message->status != 0};
	case BODY_UNMARKED:
		return (struct http1_body){.state = HTTP1_BODY_UNMARKED};
	default:
		return (struct http1_body){.state = HTTP1_BODY_END};
	}
}

static void take_data(struct http1_body *body, struct slice input, struct http1_piece *piece)
{
	piece->consumed = body->left < input.length ? (size_t)body->left : input.length;
	piece->data = slice_head(input, piece->consumed);
	body->left -= piece->consumed;
	if (body->left == 0)
		body->state = body->state == HTTP1_BODY_SIZED ? HTTP1_BODY_END : HTTP1_CHUNK_END;
}

/* Notes a departure from the grammar that has only one reading. Returns false for a request. */
static bool accept_untidy(struct http1_body *body)
{
	body->untidy = body->is_answer;
	return body->is_answer;
}

/* Extensions are checked and dropped (RFC 9112, 7.1.1). */
static bool take_size(struct http1_body *body, struct slice input, struct http1_piece *piece,
                      struct failure *failure)
{
	struct slice rest = slice_head(input, CHUNK_LINE_MAX), line, digits;

	if (!slice_cut(&rest, '\n', &line))
		return line.length < CHUNK_LINE_MAX ||
		       failure_malformed(failure, "a chunk's size line is over 4 KiB");
	piece->consumed = line.length + 1;
	if (slice_ends_with(line, SLICE("\r")))
		line.length--;
	else if (!accept_untidy(body))
		return failure_malformed(failure, "a chunk's size ends without a carriage return");
	slice_cut(&line, ';', &digits);
	if (slice_trim(digits).length < digits.length && accept_untidy(body))
		digits = slice_trim(digits);
	if (!number_parse_hex(digits, INT64_MAX, &body->left) || !field_text_is_valid(line))
		return failure_malformed(failure, "a chunk's size is not a hexadecimal number");
	body->state = body->left ? HTTP1_CHUNK_DATA : HTTP1_BODY_TRAILERS;
	return true;
}

static bool take_chunk_end(struct http1_body *body, struct slice input, struct http1_piece *piece,
                           struct failure *failure)
{
	bool is_bare = slice_starts_with(input, SLICE("\n")) && accept_untidy(body);
	struct slice end = is_bare ? SLICE("\n") : SLICE("\r\n");

	if (!slice_starts_with(end, slice_head(input, end.length)))
		return failure_malformed(failure, "a chunk is longer than its size");
	if (input.length >= end.length) {
		piece->consumed = end.length;
		body->state = HTTP1_CHUNK_SIZE;
	}
	return true;
}

static bool take_trailers(struct http1_body *body, struct slice input, struct arena *arena,
                          struct http1_piece *piece, struct failure *failure)
{
	struct http1_scan *scan = &body->trailers;

	if (!http1_scan(scan, body->is_answer ? HTTP1_RESPONSE_TRAILERS : HTTP1_TRAILERS, input,
	                failure))
		return false;
	if (!scan->done)
		return true;
	piece->consumed = scan->length;
	body->state = HTTP1_BODY_END;
	struct http1_text text = {slice_head(input, scan->length), scan->lines, arena};
	if (http1_parse_trailers(text, &piece->trailers, failure))
		return true;
	piece->trailers = (struct fields){0};
	return accept_untidy(body) && http1_tidy_trailers(&text.bytes, arena, failure) &&
	       http1_parse_trailers(text, &piece->trailers, failure);
}

bool http1_body_step(struct http1_body *body, struct slice input, struct arena *arena,
                     struct http1_piece *piece, struct failure *failure)
{
	bool valid = true;

	*piece = (struct http1_piece){0};
	switch (body->state) {
	case HTTP1_BODY_END:
		break;
	case HTTP1_BODY_UNMARKED:
		*piece = (struct http1_piece){.consumed = input.length, .data = input};
		break;
	case HTTP1_BODY_SIZED:
	case HTTP1_CHUNK_DATA:
		take_data(body, input, piece);
		break;
	case HTTP1_CHUNK_SIZE:
		valid = take_size(body, input, piece, failure);
		break;
	case HTTP1_CHUNK_END:
		valid = take_chunk_end(body, input, piece, failure);
		break;
	case HTTP1_BODY_TRAILERS:
		valid = take_trailers(body, input, arena, piece, failure);
		break;
	}
	piece->ended = valid && body->state == HTTP1_BODY_END;
	return valid;
}
