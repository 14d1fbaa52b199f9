/* Judges the leaks in a call's record by a sandbox's present `leaks` and `exempt`. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/sandboxes/sandbox.h"

/* Whether the sandbox would refuse the call for a leak that its record lists. */
bool replay_leaks_refuses(const struct sandbox *sandbox, const struct audit_entry *call);
