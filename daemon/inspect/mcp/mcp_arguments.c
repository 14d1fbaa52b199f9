#include "daemon/inspect/mcp/mcp_arguments.h"

#include "base/text/name.h"
#include "daemon/inspect/values/value_search.h"

/* How deep a value is in its message. */
enum {
	MESSAGE,
	IN_MESSAGE,
	IN_PARAMS,
};

/* A tool's name may follow its arguments, so every place is searched until the message ends. */
struct mcp_arguments {
	struct json_listener listener;
	struct value_search *search;
	bool is_batch, is_call;
	bool has_plain_params; /* a server that heeds letter case would find them too */
	struct buffer tool;
	char tool_room[JSON_TEXT_MAX + 1];
	bool has_failed;
	struct failure failure;
};

static bool is_string(const struct json_value *value, const char *key)
{
	return value->kind == STRICT_STRING && name_equal_folded(value->key, slice_of(key));
}

static bool wants(struct mcp_arguments *arguments, const struct json_value *value)
{
	if (value->depth == 0 && value->kind == STRICT_ARRAY)
		return arguments->is_batch = true;
	switch (value->depth - arguments->is_batch) {
	case MESSAGE:
		return value->kind == STRICT_OBJECT;
	case IN_MESSAGE:
		arguments->has_plain_params = slice_equal(value->key, SLICE("params"));
		return is_string(value, "method") ||
		       (value->kind == STRICT_OBJECT && name_equal_folded(value->key, SLICE("params")));
	case IN_PARAMS:
		return is_string(value, "name") ||
		       (arguments->has_plain_params && value->kind == STRICT_OBJECT &&
		        slice_equal(value->key, SLICE("arguments")) &&
		        value_search_begin(arguments->search, value));
	default:
		return value_search_begin(arguments->search, value);
	}
}

static enum json_interest begin_value(struct json_listener *listener,
                                      const struct json_value *value)
{
	return wants(CONTAINER_OF(listener, struct mcp_arguments, listener), value) ? JSON_READ
	                                                                            : JSON_SKIP;
}

static void end_message(struct mcp_arguments *arguments)
{
	if (arguments->is_call && !arguments->has_failed)
		arguments->has_failed = !value_search_report(
			arguments->search, buffer_slice(&arguments->tool), &arguments->failure);
	value_search_forget(arguments->search);
	buffer_truncate(&arguments->tool, 0);
	arguments->is_call = false;
}

static void end_value(struct json_listener *listener, const struct json_value *value)
{
	struct mcp_arguments *arguments = CONTAINER_OF(listener, struct mcp_arguments, listener);

	if (value->depth < arguments->is_batch)
		return;

	size_t depth = value->depth - arguments->is_batch;
	if (depth == MESSAGE) {
		end_message(arguments);
	} else if (depth == IN_MESSAGE) {
		arguments->is_call |= slice_equal(value->text, SLICE("tools/call"));
	} else if (depth == IN_PARAMS && value->kind == STRICT_STRING) {
		buffer_truncate(&arguments->tool, 0);
		buffer_add(&arguments->tool, value->text);
	} else {
		value_search_end(arguments->search, value);
	}
}

struct mcp_arguments *mcp_arguments_new(struct inspection *inspection)
{
	struct value_search *search = value_search_new(inspection);

	if (!search)
		return NULL;

	struct mcp_arguments *arguments = ARENA_NEW(inspection->arena, struct mcp_arguments, 1);
	arguments->listener = (struct json_listener){.begin = begin_value, .end = end_value};
	arguments->search = search;
	arguments->tool = buffer_fixed(arguments->tool_room, sizeof arguments->tool_room);
	json_pass_listen(inspection_json(inspection), &arguments->listener);
	return arguments;
}

bool mcp_arguments_finish(const struct mcp_arguments *arguments, struct failure *failure)
{
	if (!arguments || !arguments->has_failed)
		return true;
	*failure = arguments->failure;
	return false;
}

void mcp_arguments_release(struct mcp_arguments *arguments)
{
	if (arguments)
		value_search_release(arguments->search);
}
