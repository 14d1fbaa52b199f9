#include "base/json/pointer.h"

#include "base/text/name.h"
#include "base/text/number.h"

enum {
	STEP_BYTES = 16 * 1024,
	STEP_EVENTS = 256,
	ESCAPED_BYTE_MAX = sizeof "\\u0000" - 1,
};

enum likeness {
	UNLIKE,
	SIMILAR,
	SAME
};

/* How far a value's path has followed the pointer. */
struct position {
	enum likeness likeness;
	struct slice rest; /* the part of the pointer that is not matched yet */
};

struct level {
	struct position position;
	bool is_array;
	uint64_t index;
};

struct json_scanner {
	struct json_reader reader;
	struct slice unread;
	const char *token_start; /* of the token that the last step ended in, or NULL */
	enum json_token fault;
	struct level levels[JSON_DEPTH_MAX];
	struct position next; /* of the value that comes next */
	size_t found;
	struct slice value;
	bool is_exact;
	json_visitor *visit; /* NULL unless the pointer may have wildcards */
	void *context;
};

static enum likeness compare_key(struct slice raw_key, struct slice token)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(raw_key.length);
	SCOPED(buffer_release) struct buffer wanted = buffer_growing(token.length);

	json_unescape(&key, raw_key);
	while (token.length) {
		struct slice plain;
		bool has_escape = slice_cut(&token, '~', &plain);
		buffer_add(&wanted, plain);
		if (has_escape)
			buffer_add_byte(&wanted, slice_starts_with(token, SLICE("1")) ? '/' : '~');
		token = slice_skip(token, has_escape);
	}
	if (slice_equal(buffer_slice(&key), buffer_slice(&wanted)))
		return SAME;
	return name_equal_folded(buffer_slice(&key), buffer_slice(&wanted)) ? SIMILAR : UNLIKE;
}

/* Returns the position of the next member of an object or array. */
static struct position enter_member(const struct json_scanner *scanner, struct level *level,
                                    struct slice key)
{
	struct position outer = level->position;
	struct slice after = slice_skip(outer.rest, 1);
	struct slice token = slice_head(after, slice_find(after, SLICE("/")));
	uint64_t index = level->index++, wanted;
	enum likeness likeness;

	if (outer.likeness == UNLIKE || outer.rest.length == 0)
		return (struct position){.likeness = UNLIKE};
	if (scanner->visit && slice_equal(token, SLICE("*")))
		likeness = SAME;
	else if (level->is_array)
		likeness = number_parse(token, UINT64_MAX, &wanted) && wanted == index ? SAME : UNLIKE;
	else
		likeness = key.length > ESCAPED_BYTE_MAX * token.length ? UNLIKE : compare_key(key, token);
	return (struct position){likeness == SAME ? outer.likeness : likeness,
	                         slice_skip(after, token.length)};
}

static void note_value(struct json_scanner *scanner, struct json_event event)
{
	bool is_string = event.token == JSON_TOKEN_STRING;

	scanner->found++;
	scanner->is_exact = scanner->next.likeness == SAME;
	scanner->value =
		is_string ? slice_make(event.text.data - 1, event.text.length + 2) : event.text;
	if (scanner->visit)
		scanner->visit(scanner->value, scanner->context);
}

/* `depth` counts the objects and arrays that are open after the event. */
static void take_event(struct json_scanner *scanner, struct json_event event, size_t depth)
{
	bool opens = event.token == JSON_TOKEN_OBJECT || event.token == JSON_TOKEN_ARRAY;
	struct level *around = depth > opens ? &scanner->levels[depth - opens - 1] : NULL;

	if (around && (around->is_array || event.token == JSON_TOKEN_KEY))
		scanner->next = enter_member(scanner, around, event.text);
	if (event.token != JSON_TOKEN_KEY && scanner->next.likeness != UNLIKE &&
	    scanner->next.rest.length == 0)
		note_value(scanner, event);
	if (opens)
		scanner->levels[depth - 1] =
			(struct level){scanner->next, event.token == JSON_TOKEN_ARRAY, 0};
}

/* Joins the parts of a token that steps have cut. False if more of it is to come. */
static bool join_parts(struct json_scanner *scanner, struct json_event *event, bool is_last)
{
	const char *start = scanner->token_start ? scanner->token_start : event->text.data;

	scanner->token_start = event->is_partial && !is_last ? start : NULL;
	event->text = slice_make(start, (size_t)(event->text.data - start) + event->text.length);
	return !scanner->token_start;
}

bool json_scanner_step(struct json_scanner *scanner)
{
	struct json_reader *reader = &scanner->reader;
	struct slice piece = slice_head(scanner->unread, STEP_BYTES);
	size_t length = piece.length;
	bool is_last = length == scanner->unread.length;

	for (size_t count = 0; count < STEP_EVENTS && piece.length; count++) {
		struct json_event event = json_reader_next(reader, &piece);
		if (event.token == JSON_TOKEN_TOO_DEEP || event.token == JSON_TOKEN_INVALID) {
			scanner->fault = event.token;
			return false;
		}
		if (event.token != JSON_TOKEN_NONE && event.token != JSON_TOKEN_CLOSE &&
		    join_parts(scanner, &event, is_last) &&
		    (!event.is_partial || json_reader_is_whole(reader)))
			take_event(scanner, event, reader->depth);
	}
	scanner->unread = slice_skip(scanner->unread, length - piece.length);
	return scanner->unread.length > 0;
}

enum json_search json_scanner_result(const struct json_scanner *scanner, struct slice *value)
{
	if (scanner->fault == JSON_TOKEN_TOO_DEEP)
		return JSON_TOO_DEEP;
	if (!json_reader_is_whole(&scanner->reader))
		return JSON_INVALID;
	*value = scanner->value;
	if (scanner->found != 1)
		return scanner->found ? JSON_REPEATED : JSON_ABSENT;
	return scanner->is_exact ? JSON_FOUND : JSON_SIMILAR;
}

struct json_scanner *json_scanner_new(struct slice text, struct slice pointer, struct arena *arena)
{
	struct json_scanner *scanner = ARENA_NEW(arena, struct json_scanner, 1);

	scanner->unread = text;
	scanner->next = (struct position){SAME, pointer};
	return scanner;
}

static enum json_search scan_all(struct json_scanner *scanner, struct slice text,
                                 struct slice *value)
{
	for (scanner->unread = text; json_scanner_step(scanner);)
		continue;
	return json_scanner_result(scanner, value);
}

enum json_search json_scan(struct slice text, struct slice pointer, struct slice *value)
{
	return scan_all(&(struct json_scanner){.next = {SAME, pointer}}, text, value);
}

enum json_search json_scan_each(struct slice text, struct slice pointer, json_visitor *visit,
                                void *context)
{
	struct json_scanner scanner = {.next = {SAME, pointer}, .visit = visit, .context = context};

	return scan_all(&scanner, text, &(struct slice){0});
}
