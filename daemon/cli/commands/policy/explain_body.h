/* `explain --body`: a file read as the request of a call that an entry binds. */
#pragma once

#include "daemon/inspect/inspection.h"
#include "policy/decide/decide.h"

/* Takes in as much of the file as a worker would hold. "-" is standard input. */
MUST_USE bool explain_read_body(const char *path, struct buffer *body, struct error *error);

/*
 * Gives the target its intent, and judges it again. The body counts as JSON wherever its type
 * matters. `*cause` says why it could not be read, or is NULL. All results live in `arena`.
 */
struct verdict explain_inspect(const struct sandbox *sandbox, struct target *target,
                               struct slice query, struct slice body, struct arena *arena,
                               const char **cause);
