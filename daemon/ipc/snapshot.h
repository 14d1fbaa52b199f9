/* A policy with all that the keeper gathered for it: what a worker needs and cannot fetch. */
#pragma once

#include "base/secret.h"
#include "policy/file/load.h"
#include "policy/sandboxes/dynamic_sandbox.h"

/* What one sandbox is known and counted by. */
struct sandbox_credentials {
	uint32_t budget; /* its slot */
	struct secret token, capture_key;
	struct slice *placeholders; /* in the order of sandbox.secrets */
};

/* The values that a secret had before, newest first. An origin may still show them. */
struct history {
	struct secret values[4];
};

struct snapshot {
	struct arena arena;
	struct policy_input input;
	struct policy *policy;
	struct slice roots;        /* PEM */
	struct slice resolvers;    /* NUL-ended, as c-ares takes them */
	struct slice hosts;        /* the text of the system's hosts file, if it applies */
	struct secret *values;     /* by the secret's index; empty where the source fails */
	struct history *histories; /* likewise */
	struct sandbox_credentials *sandbox_credentials; /* by the sandbox's index */
};

/* Loads the policy from `input`, and makes room for the values and badges. */
MUST_USE bool snapshot_load_policy(struct snapshot *snapshot, struct error *error);

/* Replaces a value, and keeps the old one in its history. */
void snapshot_set_value(struct snapshot *snapshot, size_t index, struct slice value);

/* After a reload: adds to each history what the secret of that name has been in `old`. */
void snapshot_inherit(struct snapshot *snapshot, const struct snapshot *old);

/* For what must last as long as the sandbox does, and no longer. */
struct arena *snapshot_arena(struct snapshot *snapshot, const struct sandbox *sandbox);

/* A sandbox made at run time, with its badge. Decoding adds it, or gives NULL. */
void snapshot_encode_dynamic_sandbox(struct buffer *out, const struct snapshot *snapshot,
                                     const struct dynamic_sandbox *dynamic);
MUST_USE struct dynamic_sandbox *snapshot_decode_dynamic_sandbox(struct snapshot *snapshot,
                                                                 struct reader *reader);

/* As dynamic_sandbox_remove(), and wipes its badge. */
void snapshot_remove(struct snapshot *snapshot, struct dynamic_sandbox *dynamic);

void snapshot_free(struct snapshot *snapshot);
DEFINE_RELEASE(snapshot_release, struct snapshot, snapshot_free)

/* Adds a value as workers may know it. For an AWS secret key, that is a stamp that hides it. */
void snapshot_encode_value(struct buffer *out, const struct secret_spec *secret,
                           const struct secret *value, size_t width);

/* A sealed memory file, and the snapshot that such a file holds. */
MUST_USE int snapshot_export(const struct snapshot *snapshot, struct error *error);
MUST_USE struct snapshot *snapshot_import(int fd, struct error *error);
