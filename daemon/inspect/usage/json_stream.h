/*
 * Reports each string, number and literal in a stream of JSON, with its path, in constant memory.
 * It checks nothing and decodes no escape, so no verdict may depend on it. Arrays are transparent:
 * an item has the path of its array, and each outermost object is one document.
 */
#pragma once

#include "base/json/reader.h"

enum {
	JSON_STREAM_LEVELS = 5,
	JSON_STREAM_TEXT_MAX = 96
};

/* The zero value is ready. */
struct json_stream {
	struct json_reader reader;
	bool has_string; /* `text` is a whole string, and the next token shows whether it is a key */
	size_t depth, length;
	char text[JSON_STREAM_TEXT_MAX];
	char path[JSON_STREAM_LEVELS * (JSON_STREAM_TEXT_MAX + 1)];
	uint16_t path_ends[JSON_STREAM_LEVELS + 1];
};

/* Its slices are valid only during the callback. */
struct json_find {
	enum {
		JSON_FOUND_STRING,
		JSON_FOUND_WORD,
		JSON_FOUND_END /* the end of a document */
	} kind;
	struct slice path; /* "/usage/input_tokens": the first JSON_STREAM_LEVELS keys */
	struct slice text; /* the first JSON_STREAM_TEXT_MAX bytes, without quotes */
	size_t length;     /* of the whole text */
};

typedef void json_stream_callback(const struct json_find *find, void *context);

void json_stream_feed(struct json_stream *stream, struct slice input, json_stream_callback *found,
                      void *context);

/* Forgets whatever is still open, so that the next byte starts a document. */
void json_stream_restart(struct json_stream *stream);
