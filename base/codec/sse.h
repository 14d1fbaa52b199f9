/*
 * An incremental reader of server-sent events (the HTML standard, 9.2.6). It takes a stream in
 * pieces of any size, and says which bytes are an event's data and where lines and events end. It
 * copies nothing. No input is invalid.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum sse_token {
	SSE_OTHER,      /* a byte order mark, part of a field's name, or text in a line without data */
	SSE_DATA_START, /* the bytes that complete "data:" at the start of a line */
	SSE_DATA,       /* text that follows "data:", including any space after the colon */
	SSE_DATA_END,   /* the CR or LF that ends a line of data */
	SSE_OTHER_END,  /* the CR or LF that ends a comment or another field */
	SSE_EVENT_END,  /* the CR or LF of an empty line */
	SSE_LINE_FEED,  /* the LF of a CRLF, whose CR has already ended the line */
};

struct sse_piece {
	enum sse_token token;
	struct slice bytes; /* every byte of the stream is in exactly one piece */
};

/* The zero value is ready for a stream. The fields are private. */
struct sse_reader {
	uint8_t matched;
	bool is_other, follows_return;
};

/* Takes the next piece from `*input`, which must not be empty. */
struct sse_piece sse_reader_next(struct sse_reader *reader, struct slice *input);
