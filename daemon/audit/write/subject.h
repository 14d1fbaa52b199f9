/* Fills the fields of an audit record that describe a dynamic sandbox. */
#pragma once

#include "daemon/audit/record.h"
#include "policy/sandboxes/dynamic_sandbox.h"

/* Adds the fields that every record of a dynamic sandbox has. `sandbox` may be NULL. */
static inline void audit_set_subject(struct audit_call *call, const struct sandbox *sandbox)
{
	if (!sandbox || !sandbox->dynamic)
		return;
	call->labels = sandbox->labels;
	call->from = sandbox->dynamic->spec.from;
	call->ancestors = sandbox->dynamic->ancestors;
}
