#include "daemon/keeper/audit/acts.h"

#include "daemon/audit/write/subject.h"
#include "daemon/keeper/keeper.h"

void act_record(struct keeper *keeper, struct act act)
{
	const struct policy *policy = keeper->snapshot->policy;
	struct audit_call call = {
		.reason = REASON_NONE,
		.sandbox = slice_of(act.sandbox),
		.rule = act.rule,
		.grant = act.grant,
		.method = slice_of(act.name),
		.user = slice_of(act.user),
		.detail = act.detail,
	};

	audit_set_subject(&call, policy_sandbox(policy, call.sandbox));
	audit_signer_record_act(&keeper->audit_signer, policy, call);
}
