/*
 * Picks the strings, numbers and literals out of JSON as it passes, in constant memory. It checks
 * nothing and decodes no escape, so no verdict may rest on it. Arrays are seen through: an item has
 * the path of its array, and each outermost object is one document.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum {
	JSON_STREAM_LEVELS = 5,
	JSON_STREAM_TEXT_MAX = 96
};

/* The zero value is ready. */
struct json_stream {
	enum {
		JSON_BETWEEN,
		JSON_IN_STRING,
		JSON_IN_ESCAPE,
		JSON_AFTER_STRING,
		JSON_IN_WORD
	} state;
	size_t depth, length;
	char text[JSON_STREAM_TEXT_MAX];
	char path[JSON_STREAM_LEVELS * (JSON_STREAM_TEXT_MAX + 1)];
	uint16_t path_ends[JSON_STREAM_LEVELS + 1];
};

/* It borrows the stream, until the next step. */
struct json_find {
	enum {
		JSON_FOUND_NOTHING,
		JSON_FOUND_STRING,
		JSON_FOUND_WORD,
		JSON_FOUND_END /* of a document */
	} kind;
	struct slice path; /* "/usage/input_tokens": the first JSON_STREAM_LEVELS keys */
	struct slice text; /* the first JSON_STREAM_TEXT_MAX bytes, without quotes */
	size_t length;     /* of all of it */
};

/* Consumes `*input` up to the next find, or all of it. */
struct json_find json_stream_step(struct json_stream *stream, struct slice *input);

static inline void json_stream_restart(struct json_stream *stream)
{
	stream->state = JSON_BETWEEN;
	stream->depth = 0;
}
