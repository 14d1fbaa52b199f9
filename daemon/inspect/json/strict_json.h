/*
 * Reads JSON that a verdict depends on, and refuses any text in which an origin could find another
 * meaning. No tree is built: a value is a slice of the text, and the empty slice is an absent
 * value. The functions that take a value need one that came from strict_json_read().
 *
 * A repeated key is refused anywhere. Keys that differ only in letter case are common in what users
 * pass through an API (http_proxy beside HTTP_PROXY), so they are refused only in the objects that
 * an inspector looks into. It calls strict_json_is_clear() on each of those.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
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

/* Checks all of `text`, and sets `value` to it without the white space around it. */
MUST_USE bool strict_json_read(struct slice text, struct slice *value, struct failure *failure);

/* Fails for an object with a key that holds NUL, or with keys that differ only in letter case. */
MUST_USE bool strict_json_is_clear(struct slice value, struct failure *failure);

enum strict_json_kind strict_json_kind(struct slice value);

/* Iterates over an object or an array. Start with `{.rest = container}`. A key has its quotes. */
struct strict_json_walk {
	struct slice rest, key, value;
};

MUST_USE bool strict_json_next(struct strict_json_walk *walk);

/* Where a visited value stands. An object or array is given as all the text from its bracket on. */
struct strict_json_place {
	struct slice key, value; /* an array's item has no key */
	struct slice owner;      /* the nearest object around the value */
	size_t depth;            /* how many objects are around the value */
};

/* For an object or an array, returns whether to visit its members. */
typedef bool strict_json_visitor(const struct strict_json_place *place, void *context);

/*
 * Checks `text` as strict_json_read() does, and visits its values in the same pass. Each object
 * whose members are visited must also be clear. A visitor may iterate over `owner`, though the text
 * after the value is not checked yet. What the visitor found counts only if this succeeds.
 */
MUST_USE bool strict_json_visit(struct slice text, strict_json_visitor *visit, void *context,
                                struct failure *failure);

/* The member whose key is `name` in any letter case, as Go reads keys. `name` is ASCII. */
struct slice strict_json_get(struct slice object, const char *name);

/* A string's content, or nothing for other values. It may point into `value`. */
struct slice strict_json_text(struct slice value, struct arena *arena);

/*
 * Adds a string's content to `out`, and returns all that `out` holds. With `folds` the content is
 * put in lower case, including the letters outside ASCII that fold to ASCII ones.
 */
struct slice strict_json_decode(struct buffer *out, struct slice value, bool folds);
