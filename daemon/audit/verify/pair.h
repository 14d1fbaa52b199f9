/* Checks one log file, NAME.jsonl, against its seals in NAME.seals. */
#pragma once

#include "daemon/audit/verify/verification.h"

MUST_USE bool pair_verify(struct verification *verification, const char *name, struct error *error);
