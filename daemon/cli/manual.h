/* The man pages, generated from the table of commands. */
#pragma once

#include "base/error.h"

/* Writes keymoat.1, and a page such as keymoat-audit-report.1 for each command. */
MUST_USE bool manual_write(const char *folder, struct error *error);
