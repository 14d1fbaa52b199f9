#include "daemon/inspect/usage/usage_listener.h"

static void leave_member(struct buffer *path)
{
	struct slice text = buffer_slice(path);

	while (text.length && text.data[--text.length] != '/')
		continue;
	buffer_truncate(path, text.length);
}

/* Reads only the objects that lead to a field, because the pass is stricter in those. */
static enum json_interest begin(struct json_listener *listener, const struct json_value *value)
{
	struct buffer *path = &CONTAINER_OF(listener, struct usage_listener, listener)->path;

	if (value->depth == 0)
		return value->kind == STRICT_OBJECT ? JSON_READ : JSON_SKIP;
	if (value->kind == STRICT_ARRAY || value->key.length >= path->limit - buffer_length(path) ||
	    slice_has(value->key, '/'))
		return JSON_SKIP;
	buffer_add_byte(path, '/');
	buffer_add(path, value->key);
	if (value->kind == STRICT_OBJECT ? usage_request_has_field_below(buffer_slice(path))
	                                 : usage_field_of_request(buffer_slice(path)) != USAGE_UNKNOWN)
		return JSON_READ;
	leave_member(path);
	return JSON_SKIP;
}

static void end(struct json_listener *listener, const struct json_value *value)
{
	struct usage_listener *reading = CONTAINER_OF(listener, struct usage_listener, listener);
	const struct json_find find = {value->kind == STRICT_STRING ? JSON_FOUND_STRING
	                                                            : JSON_FOUND_WORD,
	                               buffer_slice(&reading->path), value->text, value->text.length};

	if (value->kind != STRICT_OBJECT)
		usage_take_from_request(reading->usage, &find);
	leave_member(&reading->path);
}

void usage_listener_init(struct usage_listener *reading, struct usage *usage)
{
	*reading = (struct usage_listener){.listener = {.begin = begin, .end = end}, .usage = usage};
	reading->path = buffer_fixed(reading->room, sizeof reading->room);
}
