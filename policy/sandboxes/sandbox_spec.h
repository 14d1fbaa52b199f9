/* All that is said of a sandbox when it is made at run time. Its template gives the rest. */
#pragma once

#include "base/reader.h"
#include "policy/sandboxes/sandbox.h"

enum {
	SANDBOX_SPEC_LIST_MAX = 4,
	SANDBOX_SPEC_LABELS_MAX = 1024, /* bytes, since each of its records repeats them */
};

struct sandbox_spec_list {
	struct slice items[SANDBOX_SPEC_LIST_MAX];
	size_t count;
};

/* Every slice is borrowed. */
struct sandbox_spec {
	struct slice name, from;
	struct slice parent;      /* may be empty */
	uint64_t nonce;           /* random, so that a name used again is another sandbox */
	uint64_t parent_nonce;    /* 0 unless the parent was made too */
	int64_t created, expires; /* wall; it never expires at 0 */
	struct slice labels;      /* a JSON object of strings, or empty */
	struct sandbox_spec_list
		listen; /* its own proxy listeners: "127.0.0.1:3130", "unix:/run/a.sock" */
	struct sandbox_spec_list sources; /* addresses or networks */
};

/* Checks all that needs no policy. */
MUST_USE bool sandbox_spec_check(const struct sandbox_spec *spec, struct error *error);

MUST_USE bool sandbox_spec_parse_listener(struct slice text, struct arena *arena,
                                          struct listener_spec *listener, struct error *error);
MUST_USE bool sandbox_spec_parse_source(struct slice text, struct network *source,
                                        struct error *error);

static inline bool sandbox_spec_has_expired(const struct sandbox_spec *spec, int64_t wall)
{
	return spec->expires && spec->expires <= wall;
}

/* Makes it borrow from the arena alone. */
void sandbox_spec_copy(struct sandbox_spec *spec, struct arena *arena);

/* Between keymoat's own processes. The result borrows from the reader. */
void sandbox_spec_encode(struct buffer *out, const struct sandbox_spec *spec);
struct sandbox_spec sandbox_spec_decode(struct reader *reader);
