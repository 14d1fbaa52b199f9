/* A snapshot is a policy together with all that a worker needs for it and cannot read itself. */
#pragma once

#include "base/secret.h"
#include "policy/file/load.h"
#include "policy/sandboxes/dynamic_sandbox.h"

/* What identifies one sandbox, and where its use is counted. */
struct sandbox_credentials {
	uint32_t budget; /* the number of its budget slot */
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
	struct history *histories; /* by the secret's index */
	struct secret hidden; /* what `dotenv` hid: names and values, each after a length of 4 bytes */
	struct sandbox_credentials *sandbox_credentials; /* by the sandbox's index */
};

/* Loads the policy from `input`, and makes room for the values and the sandboxes' credentials. */
MUST_USE bool snapshot_load_policy(struct snapshot *snapshot, struct error *error);

/* Replaces a value, and keeps the old one in its history. */
void snapshot_set_value(struct snapshot *snapshot, size_t index, struct slice value);

/* After a reload: adds to each secret's history the values that it had in `old`. */
void snapshot_inherit(struct snapshot *snapshot, const struct snapshot *old);

/* Returns the arena that lasts exactly as long as the sandbox. */
struct arena *snapshot_arena(struct snapshot *snapshot, const struct sandbox *sandbox);

/* These carry a dynamic sandbox and its credentials. Decoding adds the sandbox, or returns NULL. */
void snapshot_encode_dynamic_sandbox(struct buffer *out, const struct snapshot *snapshot,
                                     const struct dynamic_sandbox *dynamic);
MUST_USE struct dynamic_sandbox *snapshot_decode_dynamic_sandbox(struct snapshot *snapshot,
                                                                 struct reader *reader);

/* Calls dynamic_sandbox_remove(), and wipes the sandbox's credentials. */
void snapshot_remove(struct snapshot *snapshot, struct dynamic_sandbox *dynamic);

void snapshot_free(struct snapshot *snapshot);
DEFINE_RELEASE(snapshot_release, struct snapshot, snapshot_free)

/* Encodes a value for the workers. In place of an AWS secret key they get only a hash of it. */
void snapshot_encode_value(struct buffer *out, const struct secret_spec *secret,
                           const struct secret *value, size_t width);

/* The first writes a snapshot to a sealed memory file, and the second reads such a file. */
MUST_USE int snapshot_export(const struct snapshot *snapshot, struct error *error);
MUST_USE struct snapshot *snapshot_import(int fd, struct error *error);
