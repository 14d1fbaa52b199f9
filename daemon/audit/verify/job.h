/* The input and the results of a check of an audit folder. */
#pragma once

#include <openssl/types.h>
#include <stdbool.h>
#include <stdint.h>

enum verify_kind {
	VERIFY_EDITED,
	VERIFY_REMOVED,
	VERIFY_REORDERED,
	VERIFY_INSERTED,
	VERIFY_REWRITTEN,
	VERIFY_CUT,
	VERIFY_MISSING,
	VERIFY_RENAMED,
	VERIFY_BAD_SIGNATURE,
	VERIFY_UNSEALED, /* the only kind that does not indicate tampering */
};

/* The texts may hold any bytes. */
struct verify_finding {
	enum verify_kind kind;
	const char *file; /* within the folder */
	uint64_t line;    /* or 0 */
	const char *message;
};

struct verify_totals {
	uint64_t files, open_files;
	uint64_t sealed, unsealed; /* records */
	uint64_t faults;           /* findings of tampering */
	bool has_dropped;          /* retention has deleted files */
};

struct verify_job {
	const char *folder;
	EVP_PKEY *public_key;
	void (*on_finding)(void *context, const struct verify_finding *finding);
	void (*on_progress)(void *context, uint64_t done, uint64_t total); /* in bytes */
	void *context;
};
