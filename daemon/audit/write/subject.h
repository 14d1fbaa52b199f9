#pragma once

#include "daemon/audit/record.h"
#include "policy/sandboxes/dynamic_sandbox.h"

/* Adds what each record of a sandbox made at run time says of it. Accepts NULL. */
static inline void audit_set_subject(struct audit_call *call, const struct sandbox *sandbox)
{
	if (!sandbox || !sandbox->dynamic)
		return;
	call->labels = sandbox->labels;
	call->from = sandbox->dynamic->spec.from;
	call->ancestors = sandbox->dynamic->ancestors;
}
