/* Checks an audit folder against its seals. It changes nothing there, and needs no secret. */
#pragma once

#include "base/error.h"
#include "daemon/audit/verify/job.h"

const char *verify_kind_name(enum verify_kind kind);

/* It fails only if it cannot tell, as for a file that cannot be read. */
MUST_USE bool verify_folder(const struct verify_job *job, struct verify_totals *totals,
                            struct error *error);
