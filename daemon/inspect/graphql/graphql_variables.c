#include "daemon/inspect/graphql/graphql_variables.h"

#include "policy/inspect/value_rule.h"

enum {
	VARIABLES_MAX = 16384,
	EVENTS_MAX = 4 * 1024 * 1024, /* bytes */
	KEY_MAX = sizeof(uint32_t) + JSON_TEXT_MAX + 1,
	ENTRY_SIZE = 96, /* of a variable in the table, without its name */
	END_FLAG = 0x80,
	VARIABLE_DEPTH = 2, /* in a request */
};

static struct slice key_of(char room[KEY_MAX], uint32_t request, struct slice name)
{
	struct buffer key = buffer_fixed(room, KEY_MAX);

	buffer_add_number(&key, request, sizeof request);
	buffer_add(&key, slice_head(name, JSON_TEXT_MAX + 1));
	return buffer_slice(&key);
}

static void add_event(struct graphql_variables *variables, const struct json_value *value,
                      unsigned flag)
{
	size_t before = buffer_length(&variables->events);

	buffer_add_number(&variables->events, value->kind | flag, 1);
	buffer_add_counted(&variables->events, value->key, 2);
	buffer_add_counted(&variables->events, slice_head(value->text, VALUE_MAX + 1), 2);
	variables->size += buffer_length(&variables->events) - before;
}

static void add_start(struct graphql_variables *variables, struct slice name)
{
	char room[KEY_MAX];

	if (variables->starts.count == VARIABLES_MAX)
		variables->events.overflowed = true;
	if (variables->events.overflowed)
		return;

	size_t *start = ARENA_NEW(&variables->arena, size_t, 1);
	*start = buffer_length(&variables->events);
	variables->size += name.length + ENTRY_SIZE;
	table_put(&variables->starts,
	          arena_copy(&variables->arena, key_of(room, variables->request, name)), start);
}

static bool is_container(const struct json_value *value)
{
	return value->kind == STRICT_OBJECT || value->kind == STRICT_ARRAY;
}

static enum json_interest begin_value(struct json_listener *listener,
                                      const struct json_value *value)
{
	struct graphql_variables *variables =
		CONTAINER_OF(listener, struct graphql_variables, listener);

	if (value->depth == 0 && value->kind == STRICT_ARRAY) {
		variables->is_batch = true;
		return JSON_READ;
	}

	size_t depth = value->depth - variables->is_batch;
	if (depth == 1 && !slice_equal(value->key, SLICE("variables")))
		return JSON_SKIP;
	if (depth < VARIABLE_DEPTH) {
		variables->are_unread |= value->kind != STRICT_OBJECT && value->kind != STRICT_NULL;
		return value->kind == STRICT_OBJECT ? JSON_READ : JSON_SKIP;
	}
	if (depth == VARIABLE_DEPTH)
		add_start(variables, value->key);
	if (is_container(value))
		add_event(variables, value, 0);
	return JSON_READ;
}

static void end_value(struct json_listener *listener, const struct json_value *value)
{
	struct graphql_variables *variables =
		CONTAINER_OF(listener, struct graphql_variables, listener);

	if (value->depth == variables->is_batch)
		variables->request++;
	else if (value->depth >= (size_t)VARIABLE_DEPTH + variables->is_batch)
		add_event(variables, value, is_container(value) ? END_FLAG : 0);
}

void graphql_variables_listen(struct graphql_variables *variables, struct json_pass *json)
{
	variables->listener = (struct json_listener){.begin = begin_value, .end = end_value};
	variables->events = buffer_growing(EVENTS_MAX);
	json_pass_listen(json, &variables->listener);
}

void graphql_variables_release(struct graphql_variables *variables)
{
	buffer_release(&variables->events);
	table_release(&variables->starts);
	arena_release(&variables->arena);
}

bool graphql_variables_check(const struct graphql_variables *variables, struct failure *failure)
{
	return !variables->events.overflowed ||
	       failure_set(failure, REASON_TOO_LARGE, "its variables have too many values to check");
}

bool graphql_variables_find(const struct graphql_variables *variables, uint32_t request,
                            struct slice name, struct reader *events)
{
	char room[KEY_MAX];
	const size_t *start = table_get(&variables->starts, key_of(room, request, name));

	if (start)
		*events = (struct reader){.rest = slice_skip(buffer_slice(&variables->events), *start)};
	return start != NULL;
}

struct variable_event graphql_variables_next(struct reader *events)
{
	uint64_t kind = reader_number(events, 1);
	struct variable_event event = {kind & END_FLAG,
	                               {.kind = (enum strict_json_kind)(kind & ~(uint64_t)END_FLAG)}};

	event.value.key = reader_counted(events, 2);
	event.value.text = reader_counted(events, 2);
	return event;
}
