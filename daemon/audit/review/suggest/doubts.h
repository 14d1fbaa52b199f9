/* Which calls `suggest` lists apart, with no rule. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/policy.h"

enum {
	DOUBTS_PATH_MAX = 1024
};

/* Why some calls get no rule. */
struct doubt {
	const char *name, *explanation;
	bool is_suspicious; /* else their records say too little, or no rule would help */
};

/* The doubts that arise only when calls are compared with each other. */
extern const struct doubt doubt_many_names, doubt_hides;

/* For a call to a model provider that the reading form of its service does not allow. */
extern const struct doubt doubt_skips_check;

/* Whether the call lacked a rule when it was made, and so gets either one or a doubt. */
bool doubts_is_wanted(const struct audit_entry *call);

/* NULL if the call itself gives no cause. `sandbox` may be NULL. */
const struct doubt *doubts_about(const struct sandbox *sandbox, const struct audit_entry *call,
                                 const struct target *target);

/* Whether the call is listed even where the rules allow it. */
bool doubts_guard_refused(const struct audit_entry *call);
