/* The state folder, which holds the keys that outlive a daemon. They are created on first use. */
#pragma once

#include "base/error.h"
#include "base/secret.h"

#include <openssl/types.h>

struct state {
	char *path; /* absolute */
	struct authority *authority;
	struct secret installation_key; /* tokens and placeholders are derived from it */
	EVP_PKEY *seal_key;             /* Ed25519; signs the audit files */
};

/* The subfolders that state_open() creates. */
#define STATE_AUDIT_FOLDER "audit"
#define STATE_CONTROL_FOLDER "control"

/* The CA's files. rotation.h describes how they change. */
#define STATE_CA_FILE "ca.pem"
#define STATE_KEY_FILE "ca.key"
#define STATE_NEXT_KEY_FILE "ca.next.key"

enum {
	STATE_FILE_MAX = 64 * 1024,
	STATE_PRIVATE_FILE = 0600,
	STATE_PUBLIC_FILE = 0644,
};

/* The certificates that sandboxes trust. bundle_refresh() keeps the file up to date. */
#define STATE_BUNDLE_FILE "bundle.pem"

/*
 * Returns the state folder's path: `configured`, or if that is NULL, keymoat/ in the user's XDG
 * state folder. It creates nothing. The caller frees the path.
 */
MUST_USE char *state_locate(const char *configured, struct error *error);

/*
 * Opens the folder, and creates whatever is missing. Several processes may call it at once. A key
 * that is damaged, or that other users can read, is an error and is never replaced.
 */
MUST_USE struct state *state_open(const char *path, struct error *error);

/* Locks the folder until the returned descriptor is closed. Only the holder may change keys. */
MUST_USE int state_lock(const char *path, struct error *error);

/* Returns the path of a file in the state folder. The caller frees it. */
MUST_USE char *state_path(const struct state *state, const char *name);

/* Reads the CA from these two files, which must exist. */
MUST_USE struct authority *state_read_authority(const char *key_path, const char *path,
                                                struct error *error);

/* Reads `state->authority` again, or fails and changes nothing. The caller must hold the lock. */
MUST_USE bool state_reread_authority(struct state *state, struct error *error);

/* Writes a world-readable file in the state folder, unless it already has these contents. */
MUST_USE bool state_publish(const struct state *state, const char *name, struct slice contents,
                            struct error *error);

void state_free(struct state *state);
DEFINE_RELEASE(state_release, struct state, state_free)
