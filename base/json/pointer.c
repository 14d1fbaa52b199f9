#include "base/json/pointer.h"

#include "base/text/name.h"
#include "base/text/number.h"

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

struct scan {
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
static struct position enter_member(const struct scan *scan, struct level *level, struct slice key)
{
	struct position outer = level->position;
	struct slice after = slice_skip(outer.rest, 1);
	struct slice token = slice_head(after, slice_find(after, SLICE("/")));
	uint64_t index = level->index++, wanted;
	enum likeness likeness;

	if (outer.likeness == UNLIKE || outer.rest.length == 0)
		return (struct position){.likeness = UNLIKE};
	if (scan->visit && slice_equal(token, SLICE("*")))
		likeness = SAME;
	else if (level->is_array)
		likeness = number_parse(token, UINT64_MAX, &wanted) && wanted == index ? SAME : UNLIKE;
	else
		likeness = compare_key(key, token);
	return (struct position){likeness == SAME ? outer.likeness : likeness,
	                         slice_skip(after, token.length)};
}

static void note_value(struct scan *scan, struct json_event event)
{
	bool is_string = event.token == JSON_TOKEN_STRING;

	scan->found++;
	scan->is_exact = scan->next.likeness == SAME;
	scan->value = is_string ? slice_make(event.text.data - 1, event.text.length + 2) : event.text;
	if (scan->visit)
		scan->visit(scan->value, scan->context);
}

/* `depth` counts the objects and arrays that are open after the event. */
static void take_event(struct scan *scan, struct json_event event, size_t depth)
{
	bool opens = event.token == JSON_TOKEN_OBJECT || event.token == JSON_TOKEN_ARRAY;
	struct level *around = depth > opens ? &scan->levels[depth - opens - 1] : NULL;

	if (around && (around->is_array || event.token == JSON_TOKEN_KEY))
		scan->next = enter_member(scan, around, event.text);
	if (event.token != JSON_TOKEN_KEY && scan->next.likeness != UNLIKE &&
	    scan->next.rest.length == 0)
		note_value(scan, event);
	if (opens)
		scan->levels[depth - 1] = (struct level){scan->next, event.token == JSON_TOKEN_ARRAY, 0};
}

static enum json_search scan_all(struct scan *scan, struct slice text, struct slice *value)
{
	struct json_reader reader = {0};

	for (struct json_event event;
	     (event = json_reader_next(&reader, &text)).token != JSON_TOKEN_NONE;) {
		if (event.token == JSON_TOKEN_TOO_DEEP)
			return JSON_TOO_DEEP;
		if (event.token == JSON_TOKEN_INVALID ||
		    (event.is_partial && !json_reader_is_whole(&reader)))
			return JSON_INVALID;
		if (event.token != JSON_TOKEN_CLOSE)
			take_event(scan, event, reader.depth);
	}
	if (!json_reader_is_whole(&reader))
		return JSON_INVALID;
	*value = scan->value;
	if (scan->found != 1)
		return scan->found ? JSON_REPEATED : JSON_ABSENT;
	return scan->is_exact ? JSON_FOUND : JSON_SIMILAR;
}

enum json_search json_scan(struct slice text, struct slice pointer, struct slice *value)
{
	return scan_all(&(struct scan){.next = {SAME, pointer}}, text, value);
}

enum json_search json_scan_each(struct slice text, struct slice pointer, json_visitor *visit,
                                void *context)
{
	struct scan scan = {.next = {SAME, pointer}, .visit = visit, .context = context};

	return scan_all(&scan, text, &(struct slice){0});
}
