/* Measures the audit folder, and deletes the finished files that its limits no longer allow. */
#pragma once

#include "policy/policy.h"

#include <openssl/types.h>

struct sweep_result {
	uint64_t files, bytes; /* that are left */
	uint64_t dropped_files, dropped_bytes;
};

/*
 * It blocks, also for another daemon's sweep. With no `seal_key` it deletes nothing, and tells what
 * would be left. After a failure the result still holds, as far as the folder could be read.
 */
MUST_USE bool audit_sweep(const char *folder, const struct retention_spec *limits,
                          EVP_PKEY *seal_key, struct sweep_result *result, struct error *error);
