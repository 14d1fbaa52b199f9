#include "daemon/inspect/usage/json_stream.h"

static void keep(struct json_stream *stream, struct slice text)
{
	if (stream->length < sizeof stream->text)
		slice_copy(stream->text + stream->length,
		           slice_head(text, sizeof stream->text - stream->length));
	stream->length += text.length;
}

static struct slice text_of(const struct json_stream *stream)
{
	return slice_make(stream->text, size_min(stream->length, sizeof stream->text));
}

/* A slash in a key is replaced, so that the key cannot look like two levels. */
static void take_key(struct json_stream *stream)
{
	struct slice key = text_of(stream);

	if (stream->depth == 0 || stream->depth > JSON_STREAM_LEVELS)
		return;
	uint16_t end = stream->path_ends[stream->depth - 1];
	stream->path[end++] = '/';
	for (size_t i = 0; i < key.length; i++)
		stream->path[end++] = (char)(key.data[i] == '/' ? '?' : key.data[i]);
	stream->path_ends[stream->depth] = end;
}

static void report_value(const struct json_stream *stream, json_stream_callback *found,
                         void *context)
{
	size_t path_length = stream->path_ends[size_min(stream->depth, JSON_STREAM_LEVELS)];

	found(&(struct json_find){stream->has_string ? JSON_FOUND_STRING : JSON_FOUND_WORD,
	                          slice_make(stream->path, path_length), text_of(stream),
	                          stream->length},
	      context);
}

static bool is_mark(struct json_event event, enum json_token token, char mark)
{
	return event.token == token && event.text.data[0] == mark;
}

void json_stream_feed(struct json_stream *stream, struct slice input, json_stream_callback *found,
                      void *context)
{
	for (struct json_event event;
	     (event = json_reader_skim(&stream->reader, &input)).token != JSON_TOKEN_NONE;) {
		if (stream->has_string) {
			if (is_mark(event, JSON_TOKEN_OTHER, ':'))
				take_key(stream);
			else
				report_value(stream, found, context);
			stream->has_string = false;
			stream->length = 0;
		}
		if (event.token == JSON_TOKEN_STRING) {
			keep(stream, event.text);
			stream->has_string = !event.is_partial;
		} else if (event.token == JSON_TOKEN_WORD) {
			keep(stream, event.text);
			if (event.is_partial)
				continue;
			report_value(stream, found, context);
			stream->length = 0;
		} else if (event.token == JSON_TOKEN_OBJECT && ++stream->depth <= JSON_STREAM_LEVELS) {
			stream->path_ends[stream->depth] = stream->path_ends[stream->depth - 1];
		} else if (is_mark(event, JSON_TOKEN_CLOSE, '}') && stream->depth && --stream->depth == 0) {
			found(&(struct json_find){.kind = JSON_FOUND_END}, context);
		}
	}
}

void json_stream_restart(struct json_stream *stream)
{
	stream->reader = (struct json_reader){0};
	stream->has_string = false;
	stream->depth = stream->length = 0;
}
