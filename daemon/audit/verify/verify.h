/* Checks an audit folder against its seals. It changes nothing there, and needs no secret. */
#pragma once

#include "base/error.h"
#include "daemon/audit/verify/job.h"

const char *verify_kind_name(enum verify_kind kind);

/* Tampering is reported through the job. This fails only if it cannot check, as on a read error. */
MUST_USE bool verify_folder(const struct verify_job *job, struct verify_totals *totals,
                            struct error *error);
