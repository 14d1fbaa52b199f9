#include "daemon/inspect/graphql/graphql_arguments.h"

#include "base/json/reader.h"
#include "daemon/inspect/graphql/graphql_syntax.h"
#include "daemon/inspect/values/value_search.h"

enum {
	FIELDS_MAX = 1024,
	DECLARATIONS_MAX = 16384,
	/* Many fields can use one large variable, so the work has a limit of its own. */
	WORK_MAX = 4 * HELD_BODY_MAX,
	STEP_WORK = 4096,
	MOVE_WORK = 16, /* a move counts as this many bytes, besides those that it reads */
	ESCAPED_VALUE_MAX = 6 * VALUE_MAX,
};

/* An operation's heading, or a field's arguments. */
struct part {
	struct graphql_lexer lexer;
	struct slice field;
	struct part *next;
};

/* A fragment's variables belong to whichever operation runs, so all operations share these. */
struct declaration {
	struct graphql_lexer fallback; /* at its default */
	bool has_default, is_repeated;
};

/* Reads a value that is written in the document. */
struct literal {
	struct graphql_lexer lexer;
	size_t depth;
	bool is_object[GRAPHQL_DEPTH_MAX + 2];
	bool has_key, is_at_variable;
	struct slice key;
};

struct graphql_arguments {
	struct value_search *search;
	struct graphql_variables variables;
	size_t field_count, work;

	/* Of the current request. */
	uint32_t request;
	struct arena scratch;
	struct part *operations, *fields, **end_of_fields;
	struct table declarations;

	/* Of the current heading. */
	struct declaration *declared;
	bool is_at_name, is_at_default;
	size_t parentheses;

	/* Of the current field. */
	enum {
		BEFORE_FIELD,
		IN_FIELD,
		IN_DEFAULT,
		IN_VARIABLE
	} stage;
	struct literal field, fallback;
	struct reader events;
	size_t event_depth;
	size_t skipped; /* how many objects and lists are open that the search does not want */
};

static bool is_at(const struct graphql_lexer *lexer, const char *punctuators)
{
	return lexer->token == GRAPHQL_PUNCTUATOR && strchr(punctuators, lexer->text.data[0]);
}

static void advance(struct graphql_arguments *arguments, struct graphql_lexer *lexer)
{
	size_t before = lexer->rest.length;

	graphql_advance(lexer);
	arguments->work += before - lexer->rest.length;
}

static void declare(struct graphql_arguments *arguments, struct slice name)
{
	arguments->declared = table_get(&arguments->declarations, name);
	if (arguments->declared) {
		arguments->declared->is_repeated = true;
		return;
	}
	arguments->declared = ARENA_NEW(&arguments->scratch, struct declaration, 1);
	table_put(&arguments->declarations, name, arguments->declared);
}

/* Takes one token of a heading. Among its variables, only a declaration has "$" or "=". */
static void read_heading(struct graphql_arguments *arguments)
{
	struct graphql_lexer *lexer = &arguments->operations->lexer;

	if (lexer->token != GRAPHQL_PAUSED) {
		if (arguments->is_at_name)
			declare(arguments, lexer->text);
		if (arguments->is_at_default) {
			arguments->declared->fallback = *lexer;
			arguments->declared->has_default = true;
		}
		arguments->is_at_name = is_at(lexer, "$");
		arguments->is_at_default = is_at(lexer, "=");
		arguments->parentheses += is_at(lexer, "(");
		arguments->parentheses -= is_at(lexer, ")");
	}
	if (arguments->parentheses == 0 && is_at(lexer, "){@"))
		arguments->operations = arguments->operations->next;
	else
		advance(arguments, lexer);
}

/* Passes an event on to the search, unless it is in a value that the search does not want. */
static void show(struct graphql_arguments *arguments, struct variable_event event)
{
	const struct json_value *value = &event.value;
	bool is_container = value->kind == STRICT_OBJECT || value->kind == STRICT_ARRAY;

	if (event.is_end && arguments->skipped)
		arguments->skipped--;
	else if (!event.is_end && (arguments->skipped || !value_search_begin(arguments->search, value)))
		arguments->skipped += is_container;
	else if (event.is_end || !is_container)
		value_search_end(arguments->search, value);
}

static void show_kind(struct graphql_arguments *arguments, enum strict_json_kind kind,
                      struct slice key)
{
	show(arguments, (struct variable_event){.value = {.kind = kind, .key = key}});
}

/* Servers differ on the indentation in a block string, and not all of them know \u{...}. */
static void show_string(struct graphql_arguments *arguments, struct slice key, struct slice text)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(ESCAPED_VALUE_MAX);
	struct json_value value = {.kind = STRICT_STRING, .key = key, .text = text};

	if (text.length > ESCAPED_VALUE_MAX) {
		show(arguments, (struct variable_event){.value = value});
	} else if (slice_starts_with(text, SLICE("\"\"\"")) ||
	           slice_find(text, SLICE("\\u{")) < text.length) {
		show_kind(arguments, STRICT_ABSENT, key);
	} else {
		json_unescape(&plain, slice_make(text.data + 1, text.length - 2));
		value.text = buffer_slice(&plain);
		show(arguments, (struct variable_event){.value = value});
	}
}

static void show_event(struct graphql_arguments *arguments, struct variable_event event)
{
	if (event.is_end)
		arguments->event_depth--;
	else if (event.value.kind == STRICT_OBJECT || event.value.kind == STRICT_ARRAY)
		arguments->event_depth++;
	arguments->work += event.value.key.length + event.value.text.length;
	arguments->stage = arguments->event_depth ? IN_VARIABLE : IN_FIELD;
	show(arguments, event);
}

/* A variable that has neither a value nor a default leaves its place empty, as null does. */
static void put_variable_in(struct graphql_arguments *arguments, struct slice name,
                            struct slice key)
{
	const struct declaration *declared = table_get(&arguments->declarations, name);

	if (arguments->skipped)
		return;
	if (!declared || arguments->variables.are_unread || name.length > JSON_TEXT_MAX) {
		show_kind(arguments, STRICT_ABSENT, key);
	} else if (graphql_variables_find(&arguments->variables, arguments->request, name,
	                                  &arguments->events)) {
		struct variable_event event = graphql_variables_next(&arguments->events);
		event.value.key = key;
		show_event(arguments, event);
	} else if (declared->has_default && !declared->is_repeated) {
		arguments->fallback = (struct literal){.lexer = declared->fallback, .key = key};
		arguments->stage = IN_DEFAULT;
	} else {
		show_kind(arguments, declared->has_default ? STRICT_ABSENT : STRICT_NULL, key);
	}
}

static void take_value(struct graphql_arguments *arguments, struct literal *literal)
{
	const struct graphql_lexer *lexer = &literal->lexer;

	if (literal->is_at_variable) {
		put_variable_in(arguments, lexer->text, literal->key);
	} else if (is_at(lexer, "({[")) {
		literal->is_object[++literal->depth] = !is_at(lexer, "[");
		show_kind(arguments, is_at(lexer, "[") ? STRICT_ARRAY : STRICT_OBJECT, literal->key);
	} else if (is_at(lexer, ")}]")) {
		literal->depth--;
		show(arguments, (struct variable_event){
							true, {.kind = is_at(lexer, "]") ? STRICT_ARRAY : STRICT_OBJECT}});
	} else if (lexer->token == GRAPHQL_STRING) {
		show_string(arguments, literal->key, lexer->text);
	} else {
		bool is_null = slice_equal(lexer->text, SLICE("null"));
		show(arguments,
		     (struct variable_event){.value = {.kind = is_null ? STRICT_NULL : STRICT_OTHER,
		                                       .key = literal->key,
		                                       .text = lexer->text}});
	}
	literal->has_key = literal->is_at_variable = false;
}

/* Takes one token, and returns true at the end of the value. */
static bool read_literal(struct graphql_arguments *arguments, struct literal *literal)
{
	struct graphql_lexer *lexer = &literal->lexer;

	if (literal->is_object[literal->depth] && !literal->has_key && lexer->token == GRAPHQL_NAME) {
		literal->key = slice_head(lexer->text, JSON_TEXT_MAX + 1);
		literal->has_key = true;
	} else if (is_at(lexer, "$")) {
		literal->is_at_variable = true;
	} else if (lexer->token != GRAPHQL_PAUSED && !is_at(lexer, ":")) {
		take_value(arguments, literal);
		if (literal->depth == 0)
			return true;
	}
	advance(arguments, lexer);
	return false;
}

static bool end_field(struct graphql_arguments *arguments, struct failure *failure)
{
	struct slice name = arguments->fields->field;

	arguments->fields = arguments->fields->next;
	arguments->stage = BEFORE_FIELD;
	return value_search_report(arguments->search, name, failure);
}

static bool read_field(struct graphql_arguments *arguments, struct failure *failure)
{
	switch (arguments->stage) {
	case BEFORE_FIELD:
		arguments->field = (struct literal){.lexer = arguments->fields->lexer};
		arguments->stage = IN_FIELD;
		return is_at(&arguments->field.lexer, "(") || end_field(arguments, failure);
	case IN_FIELD:
		return !read_literal(arguments, &arguments->field) || end_field(arguments, failure);
	case IN_DEFAULT:
		if (read_literal(arguments, &arguments->fallback))
			arguments->stage = IN_FIELD;
		return true;
	default:
		show_event(arguments, graphql_variables_next(&arguments->events));
		return true;
	}
}

static void forget_request(struct graphql_arguments *arguments)
{
	table_release(&arguments->declarations);
	arena_release(&arguments->scratch);
	arguments->operations = arguments->fields = NULL;
	arguments->end_of_fields = &arguments->fields;
}

static bool move(struct graphql_arguments *arguments, struct failure *failure)
{
	arguments->work += MOVE_WORK;
	if (arguments->work > WORK_MAX || arguments->declarations.count > DECLARATIONS_MAX)
		return failure_set(failure, REASON_TOO_LARGE,
		                   "its arguments have too many values to check");
	if (!arguments->operations)
		return graphql_variables_check(&arguments->variables, failure) &&
		       read_field(arguments, failure);
	read_heading(arguments);
	return true;
}

enum progress graphql_arguments_step(struct graphql_arguments *arguments, struct failure *failure)
{
	for (size_t start = arguments->work; arguments->fields;) {
		if (arguments->work - start >= STEP_WORK)
			return PARSE_INCOMPLETE;
		if (!move(arguments, failure))
			return PARSE_INVALID;
	}
	forget_request(arguments);
	arguments->request++;
	return PARSE_DONE;
}

void graphql_arguments_add_operation(struct graphql_arguments *arguments,
                                     struct graphql_lexer lexer)
{
	struct part *part = ARENA_NEW(&arguments->scratch, struct part, 1);

	*part = (struct part){.lexer = lexer, .next = arguments->operations};
	arguments->operations = part;
}

bool graphql_arguments_add_field(struct graphql_arguments *arguments, struct slice name,
                                 struct graphql_lexer lexer, struct failure *failure)
{
	const struct value_place *place = arguments->search->places;

	if (arguments->field_count++ == FIELDS_MAX)
		return failure_set(failure, REASON_TOO_LARGE, "it has more than 1024 fields to check");
	while (place && !value_scope_has(place->scope, name))
		place = place->next;
	if (place) {
		struct part *part = ARENA_NEW(&arguments->scratch, struct part, 1);
		*part = (struct part){.lexer = lexer, .field = name};
		*arguments->end_of_fields = part;
		arguments->end_of_fields = &part->next;
	}
	return true;
}

struct graphql_arguments *graphql_arguments_new(struct inspection *inspection)
{
	struct value_search *search = value_search_new(inspection);

	if (!search)
		return NULL;

	struct graphql_arguments *arguments = ARENA_NEW(inspection->arena, struct graphql_arguments, 1);
	arguments->search = search;
	arguments->end_of_fields = &arguments->fields;
	return arguments;
}

struct graphql_variables *graphql_arguments_variables(struct graphql_arguments *arguments)
{
	return &arguments->variables;
}

void graphql_arguments_release(struct graphql_arguments *arguments)
{
	if (!arguments)
		return;
	forget_request(arguments);
	graphql_variables_release(&arguments->variables);
	value_search_release(arguments->search);
}
