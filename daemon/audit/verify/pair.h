/* Checks a log against its seals. Only the first fault in each of the two files is reported. */
#pragma once

#include "daemon/audit/verify/verification.h"

MUST_USE bool pair_verify(struct verification *verification, const char *name, struct error *error);
