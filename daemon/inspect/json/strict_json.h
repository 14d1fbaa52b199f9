/*
 * JSON that a verdict rests on, read so that no origin can find another meaning in it. No tree is
 * built: a value is its own text, and the empty slice is an absent value. Every function but
 * strict_json_read() takes only values that came from it.
 *
 * A repeated key is refused anywhere. Keys that differ only in letter case are common in what users
 * pass through an API (http_proxy beside HTTP_PROXY), so a verdict calls strict_json_is_clear() on
 * each object that it looks into.
 */
#pragma once

#include "base/arena.h"
#include "daemon/wire/failure.h"

enum {
	STRICT_JSON_MAX = 16 << 20
};

enum strict_json_kind {
	STRICT_ABSENT,
	STRICT_NULL,
	STRICT_STRING,
	STRICT_ARRAY,
	STRICT_OBJECT,
	STRICT_OTHER /* a number, true or false */
};

/* Checks all of `text`. */
MUST_USE bool strict_json_read(struct slice text, struct slice *value, struct failure *failure);

/* Whether no two keys of this one object are alike, and none holds NUL. True of other values. */
MUST_USE bool strict_json_is_clear(struct slice value, struct failure *failure);

enum strict_json_kind strict_json_kind(struct slice value);

/* Start with `{.rest = container}`. A key is a string value, and an array's items have none. */
struct strict_json_walk {
	struct slice rest, key, value;
};

MUST_USE bool strict_json_next(struct strict_json_walk *walk);

/* A container is given as all the text from its opening bracket on. */
struct strict_json_place {
	struct slice key, value; /* an array's item has no key */
	struct slice owner;      /* the nearest object around it */
	size_t depth;            /* how many objects are around it */
};

/* For a container, says whether to go into it. */
typedef bool strict_json_visitor(const struct strict_json_place *place, void *context);

/* Visits the values in one pass, and checks that each object that it goes into is clear. */
MUST_USE bool strict_json_tour(struct slice value, strict_json_visitor *visit, void *context,
                               struct failure *failure);

/* The member whose key is `name` in any letter case, as Go reads keys. `name` is ASCII. */
struct slice strict_json_get(struct slice object, const char *name);

/* A string's content, or nothing for other values. It may point into `value`. */
struct slice strict_json_text(struct slice value, struct arena *arena);

/* The same in lower case, counting the letters outside ASCII that fold into it. */
struct slice strict_json_folded(struct slice value, struct arena *arena);
