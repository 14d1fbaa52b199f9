/* Decodes and normalizes a request's path, in each of the ways in which an origin might. */
#pragma once

#include "base/buffer.h"

/* How to decode a path. With no flag, it is split at slashes and each segment is decoded once. */
enum path_flag {
	PATH_EXACT = 0,
	PATH_LOOSE = 1,        /* in lower case, and without empty segments */
	PATH_DEEP = 2,         /* decoded until nothing changes */
	PATH_SPLIT = 4,        /* a decoded slash ends a segment too */
	PATH_CUT_SENT = 8,     /* a segment's ;parameters are dropped before it is decoded */
	PATH_CUT_DECODED = 16, /* they are dropped after it is decoded */
};

/* Returns the flags, other than PATH_LOOSE, that could change the result for this path. */
unsigned path_choices(struct slice path);

/* Storage for a decoded path. Only a path that is longer than `room` uses the heap. */
struct path_form {
	char *heap;
	char room[1024];
};

void path_form_release(struct path_form *form);

/*
 * Returns the decoded segments, each followed by a NUL. They are valid until `form` is used again.
 * The path must not be ambiguous, so it has no NUL of its own. "" and "*" count as "/".
 */
struct slice path_read(struct path_form *form, struct slice path, unsigned flags);

/* Decodes a part of one segment into `out`, which has room for `text`. Returns the length. */
size_t path_decode(char *out, struct slice text, unsigned flags);

/*
 * Whether origins disagree on what this path names. That is so if it has a doubled slash, a # or a
 * ?, or if it has a dot segment, a backslash or a NUL at any depth of percent-encoding.
 */
bool path_is_ambiguous(struct slice path);

/*
 * Whether the path is ambiguous only because of doubled slashes and unencoded "." segments. Origins
 * normalize those in a few known ways, which path_next_variant() lists.
 */
bool path_has_variants(struct slice path);

/* An iterator over the variants of a path. To start, set `path` and zero the rest. */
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
