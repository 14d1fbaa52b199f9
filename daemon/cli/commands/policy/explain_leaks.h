/* Searches a written-down call for leaks. It reads no secret, so it finds only shapes. */
#pragma once

#include "daemon/wire/http/message.h"
#include "policy/decide/decide.h"

/*
 * Returns the leaks as a JSON array in `arena`, or the empty slice. If the sandbox would
 * refuse the call for one, this also changes `*verdict` and `*cause`.
 */
struct slice explain_leaks(const struct sandbox *sandbox, const struct target *target,
                           const struct message *request, struct slice body, struct arena *arena,
                           struct verdict *verdict, const char **cause);
