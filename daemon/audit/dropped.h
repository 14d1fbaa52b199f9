/*
 * Reads and writes dropped.json, the signed note that says which audit files retention has deleted.
 * See docs/reference/audit-log.md.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <openssl/types.h>

#define AUDIT_DROPPED_FILE "dropped.json"

/* A zeroed note covers no file. */
struct audit_dropped {
	struct arena arena;        /* owns the texts of a note that was loaded */
	const char *through;       /* every name up to this was dropped, */
	const char *const *spared; /* except these */
	size_t spared_count;
};

/* Replaces `dropped` with the folder's note, if that is there and was signed with this key. */
MUST_USE bool audit_dropped_load(struct audit_dropped *dropped, const char *folder, EVP_PKEY *key);

MUST_USE bool audit_dropped_save(const struct audit_dropped *dropped, const char *folder,
                                 EVP_PKEY *seal_key, struct error *error);

bool audit_dropped_covers(const struct audit_dropped *dropped, const char *name);

void audit_dropped_release(struct audit_dropped *dropped);
