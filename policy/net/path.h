/* The ways in which an origin might read a request's path. */
#pragma once

#include "base/buffer.h"

/* Flags. With none, a path is split at its slashes and each segment is decoded once. */
enum path_reading {
	PATH_EXACT = 0,
	PATH_LOOSE = 1,        /* in lower case, and without empty segments */
	PATH_DEEP = 2,         /* decoded until nothing changes */
	PATH_SPLIT = 4,        /* a decoded slash ends a segment too */
	PATH_CUT_SENT = 8,     /* a segment's ;parameters are dropped before it is decoded */
	PATH_CUT_DECODED = 16, /* or after */
};

/* The flags beside PATH_LOOSE that could change how this path reads. */
unsigned path_choices(struct slice path);

/* Room for a reading. Only a path that outgrows `room` takes the heap. */
struct path_form {
	char *heap;
	char room[1024];
};

void path_form_release(struct path_form *form);

/*
 * The segments, each followed by a NUL; valid until `form` is used again. The path is not
 * ambiguous, so it has no NUL of its own. "" and "*" read as "/".
 */
struct slice path_read(struct path_form *form, struct slice path, unsigned reading);

/* Decodes a part of one segment into `out`, which has room for `text`. Returns the length. */
size_t path_decode(char *out, struct slice text, unsigned reading);

/*
 * Whether origins disagree on where this path leads: it has a doubled slash, a # or a ?; or, under
 * any depth of encoding, a dot segment, a backslash or a NUL.
 */
bool path_is_ambiguous(struct slice path);

/*
 * Whether an ambiguous path is so only by doubled slashes and plain "." segments. Origins normalize
 * those in a few known ways, which path_next_variant() lists.
 */
bool path_has_variants(struct slice path);

/* Set `path` and zero the rest. */
struct path_variants {
	struct slice path;
	unsigned count; /* of the combinations that have been tried */
	struct path_form form;
};

void path_variants_release(struct path_variants *variants);

/*
 * Gives first the path as it was sent, and then, if path_has_variants(), each path that an origin
 * could normalize it to. A variant is valid until the next call.
 */
MUST_USE bool path_next_variant(struct path_variants *variants, struct slice *variant);
