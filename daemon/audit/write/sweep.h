/* Measures the audit folder, and deletes the finished files that its limits no longer allow. */
#pragma once

#include "policy/policy.h"

#include <openssl/types.h>

struct sweep_result {
	uint64_t files, bytes; /* after the sweep */
	uint64_t dropped_files, dropped_bytes;
};

/*
 * Blocks, and also waits for another daemon's sweep. If `seal_key` is NULL, this deletes nothing
 * and reports what would be left. After a failure, `result` covers as much of the folder as could
 * be read.
 */
MUST_USE bool audit_sweep(const char *folder, const struct retention_spec *limits,
                          EVP_PKEY *seal_key, struct sweep_result *result, struct error *error);
