/* The description of a sandbox that is created at run time. Its template supplies the rest. */
#pragma once

#include "base/reader.h"
#include "policy/sandboxes/sandbox.h"

enum {
	SANDBOX_SPEC_LIST_MAX = 4,
	SANDBOX_SPEC_LABELS_MAX = 1024, /* bytes; small, because every record repeats the labels */
};

struct sandbox_spec_list {
	struct slice items[SANDBOX_SPEC_LIST_MAX];
	size_t count;
};

/* Every slice is borrowed. */
struct sandbox_spec {
	struct slice name, from;
	struct slice parent;              /* may be empty */
	uint64_t nonce;                   /* random, so that a reused name is a different sandbox */
	uint64_t parent_nonce;            /* 0 unless the parent is dynamic too */
	int64_t created, expires;         /* wall times; `expires` is 0 for never */
	struct slice labels;              /* a JSON object of strings, or empty */
	struct sandbox_spec_list listen;  /* proxy listeners: "127.0.0.1:3130", "unix:/a.sock" */
	struct sandbox_spec_list sources; /* addresses or networks */
};

/* Runs the checks that do not need a policy. */
MUST_USE bool sandbox_spec_check(const struct sandbox_spec *spec, struct error *error);

MUST_USE bool sandbox_spec_parse_listener(struct slice text, struct arena *arena,
                                          struct listener_spec *listener, struct error *error);
MUST_USE bool sandbox_spec_parse_source(struct slice text, struct network *source,
                                        struct error *error);

static inline bool sandbox_spec_has_expired(const struct sandbox_spec *spec, int64_t wall)
{
	return spec->expires && spec->expires <= wall;
}

/* Copies the strings into `arena`, and points `spec` at the copies. */
void sandbox_spec_copy(struct sandbox_spec *spec, struct arena *arena);

/* The encoding between keymoat's own processes. A decoded spec borrows from the reader. */
void sandbox_spec_encode(struct buffer *out, const struct sandbox_spec *spec);
struct sandbox_spec sandbox_spec_decode(struct reader *reader);
