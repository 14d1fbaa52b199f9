/* Decides which calls `audit suggest` offers no rule for, and why. Such a cause is a doubt. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/policy.h"

enum {
	DOUBTS_PATH_MAX = 1024
};

/* Why some calls get no rule. */
struct doubt {
	const char *name, *explanation;
	bool is_suspicious; /* if false, the records say too little, or no rule would help */
};

/* The doubts that arise only when calls are compared with each other. */
extern const struct doubt doubt_many_names, doubt_hides;

/* For a call to a model provider that the read-only form of its service does not allow. */
extern const struct doubt doubt_skips_check;

/* Whether the call lacked a rule when it was made, and so gets either a rule or a doubt. */
bool doubts_is_wanted(const struct audit_entry *call);

/* Returns the doubt about this call taken alone, or NULL. `sandbox` may be NULL. */
const struct doubt *doubts_about(const struct sandbox *sandbox, const struct audit_entry *call,
                                 const struct target *target);

/* Whether a guard refused the call, so that it is listed even if the rules allow it. */
bool doubts_guard_refused(const struct audit_entry *call);
