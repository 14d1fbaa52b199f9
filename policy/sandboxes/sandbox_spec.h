/* All that is said of a sandbox when it is made at run time. Its template gives the rest. */
#pragma once

#include "base/reader.h"
#include "policy/policy.h"

enum {
	CHARTER_LIST_MAX = 4,
	CHARTER_LABELS_MAX = 1024, /* bytes, since each of its records repeats them */
};

struct charter_list {
	struct slice items[CHARTER_LIST_MAX];
	size_t count;
};

/* Every slice is borrowed. */
struct charter {
	struct slice name, from;
	struct slice parent;         /* may be empty */
	uint64_t nonce;              /* random, so that a name used again is another sandbox */
	uint64_t parent_nonce;       /* 0 unless the parent was made too */
	int64_t created, expires;    /* wall; it never expires at 0 */
	struct slice labels;         /* a JSON object of strings, or empty */
	struct charter_list listen;  /* its own proxy listeners: "127.0.0.1:3130", "unix:/run/a.sock" */
	struct charter_list sources; /* addresses or networks */
};

/* Checks all that needs no policy. */
MUST_USE bool charter_check(const struct charter *charter, struct error *error);

MUST_USE bool charter_parse_listener(struct slice text, struct arena *arena,
                                     struct listener_spec *listener, struct error *error);
MUST_USE bool charter_parse_source(struct slice text, struct network *source, struct error *error);

static inline bool charter_has_expired(const struct charter *charter, int64_t wall)
{
	return charter->expires && charter->expires <= wall;
}

/* Makes it borrow from the arena alone. */
void charter_copy(struct charter *charter, struct arena *arena);

/* Between keymoat's own processes. The result borrows from the reader. */
void charter_encode(struct buffer *out, const struct charter *charter);
struct charter charter_decode(struct reader *reader);
