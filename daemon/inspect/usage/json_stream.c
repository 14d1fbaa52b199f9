#include "daemon/inspect/usage/json_stream.h"

static bool is_in_word(char c)
{
	return ascii_is_letter(c) || ascii_is_digit(c) || c == '-' || c == '+' || c == '.';
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static void keep(struct json_stream *stream, struct slice *input, size_t count)
{
	if (stream->length < sizeof stream->text)
		memcpy(stream->text + stream->length, input->data,
		       size_min(count, sizeof stream->text - stream->length));
	stream->length += count;
	*input = slice_skip(*input, count);
}

static struct slice text_of(const struct json_stream *stream)
{
	return slice_make(stream->text, size_min(stream->length, sizeof stream->text));
}

/* A slash in a key must not pass for a level. */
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

static struct json_find take_value(struct json_stream *stream)
{
	bool is_word = stream->state == JSON_IN_WORD;

	stream->state = JSON_BETWEEN;
	return (struct json_find){
		.kind = is_word ? JSON_FOUND_WORD : JSON_FOUND_STRING,
		.path = slice_make(stream->path,
	                       stream->path_ends[size_min(stream->depth, JSON_STREAM_LEVELS)]),
		.text = text_of(stream),
		.length = stream->length,
	};
}

/* Only an escape just before a quote, or before the end of the input, makes a difference. */
static void read_string(struct json_stream *stream, struct slice *input)
{
	const char *quote = memchr(input->data, '"', input->length);
	size_t count = quote ? (size_t)(quote - input->data) : input->length, backslashes = 0;

	while (backslashes < count && input->data[count - 1 - backslashes] == '\\')
		backslashes++;
	keep(stream, input, count);
	if (backslashes % 2) {
		stream->state = JSON_IN_ESCAPE;
	} else if (quote) {
		stream->state = JSON_AFTER_STRING;
		*input = slice_skip(*input, 1);
	}
}

/* True at the end of a document. */
static bool read_between(struct json_stream *stream, struct slice *input)
{
	char c = input->data[0];

	stream->length = 0;
	if (is_in_word(c)) {
		stream->state = JSON_IN_WORD;
		return false;
	}
	*input = slice_skip(*input, 1);
	if (c == '"')
		stream->state = JSON_IN_STRING;
	else if (c == '{' && ++stream->depth <= JSON_STREAM_LEVELS)
		stream->path_ends[stream->depth] = stream->path_ends[stream->depth - 1];
	return c == '}' && stream->depth && --stream->depth == 0;
}

struct json_find json_stream_step(struct json_stream *stream, struct slice *input)
{
	while (input->length) {
		char c = input->data[0];
		switch (stream->state) {
		case JSON_BETWEEN:
			if (read_between(stream, input))
				return (struct json_find){.kind = JSON_FOUND_END};
			break;
		case JSON_IN_STRING:
			read_string(stream, input);
			break;
		case JSON_IN_ESCAPE:
			stream->state = JSON_IN_STRING;
			keep(stream, input, 1);
			break;
		case JSON_AFTER_STRING:
			if (c != ':' && !is_space(c))
				return take_value(stream);
			*input = slice_skip(*input, 1);
			if (c == ':') {
				take_key(stream);
				stream->state = JSON_BETWEEN;
			}
			break;
		case JSON_IN_WORD:
			if (!is_in_word(c))
				return take_value(stream);
			keep(stream, input, 1);
			break;
		}
	}
	return (struct json_find){.kind = JSON_FOUND_NOTHING};
}
