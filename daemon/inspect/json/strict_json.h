/*
 * Looks into a JSON text that is in memory as a whole. No tree is built: a value is a slice of the
 * text, and the empty slice is an absent value. The functions that take a value need one that came
 * from strict_json_read(). A request's body is read with json_pass.h instead, which works in steps.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "daemon/inspect/json/json_pass.h"

enum {
	STRICT_JSON_MAX = 16 << 20
};

/* Checks `text` as a json_pass does, and sets `value` to it without the white space around it. */
MUST_USE bool strict_json_read(struct slice text, struct slice *value, struct failure *failure);

/* Fails for an object with a key that holds NUL, or with keys that differ only in letter case. */
MUST_USE bool strict_json_is_clear(struct slice value, struct failure *failure);

enum strict_json_kind strict_json_kind(struct slice value);

/* Iterates over an object or an array. Start with `{.rest = container}`. A key has its quotes. */
struct strict_json_walk {
	struct slice rest, key, value;
};

MUST_USE bool strict_json_next(struct strict_json_walk *walk);

/* The member whose key is `name` in any letter case, as Go reads keys. `name` is ASCII. */
struct slice strict_json_get(struct slice object, const char *name);

/* A string's content, or nothing for other values. It may point into `value`. */
struct slice strict_json_text(struct slice value, struct arena *arena);

/*
 * Adds a string's content to `out`, and returns all that `out` holds. With `folds` the content is
 * put in lower case, including the letters outside ASCII that fold to ASCII ones.
 */
struct slice strict_json_decode(struct buffer *out, struct slice value, bool folds);
