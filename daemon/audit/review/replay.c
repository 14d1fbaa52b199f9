#include "daemon/audit/review/replay.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/replay_leaks.h"

/* The sandbox and all of its ancestors must allow a call, so the strictest judgement wins. */
static struct judgement judge_with_ancestors(const struct policy *policy,
                                             const struct audit_entry *call)
{
	struct sandbox_names sandboxes = rejudge_sandboxes(call);
	struct judgement strictest = {0};

	for (size_t i = 0; i < sandboxes.count; i++) {
		const struct sandbox *sandbox = policy_sandbox(policy, sandboxes.names[i]);
		/*
		 * `keymoat run` can make a sandbox from flags alone, which was never in the configuration.
		 */
		struct judgement judgement = {.kind = call->run.length ? JUDGED_UNKNOWN : JUDGED_DENY,
		                              .reason = REASON_UNKNOWN_SANDBOX};
		if (sandbox)
			judgement = rejudge(sandbox, call);
		if (sandbox && judgement.kind != JUDGED_DENY && replay_leaks_refuses(sandbox, call))
			judgement = (struct judgement){.kind = JUDGED_DENY, .reason = REASON_SECRET_LEAK};
		if (i == 0 || judgement.kind > strictest.kind || judgement.reason == REASON_DENIED)
			strictest = judgement;
	}
	return strictest;
}

/*
 * A grant or a flag can allow a route that the configuration omits or asks about. Neither can
 * override an entry.
 */
static bool had_grant_or_flag(const struct audit_entry *call)
{
	return call->grant.length || slice_starts_with(call->rule_source, SLICE("--"));
}

enum replay_result replay_call(const struct policy *policy, const struct audit_entry *call,
                               struct judgement *now)
{
	bool was_refused = audit_entry_is_denied(call);

	if (was_refused && !rejudge_was_ruled_out(call) && !facts_has_reason(call, REASON_SECRET_LEAK))
		return REPLAY_SKIPPED;
	/* A refusal can depend on data that is not recorded, such as a method override header. */
	if (was_refused && slice_equal(call->policy, slice_of(policy->digest)))
		return REPLAY_SAME;
	*now = judge_with_ancestors(policy, call);
	if (now->kind == JUDGED_UNKNOWN)
		return REPLAY_SKIPPED;
	if (now->kind == (was_refused ? JUDGED_DENY : JUDGED_ALLOW) ||
	    (!was_refused && now->kind == JUDGED_ASK && call->approved_by.length))
		return REPLAY_SAME;
	if (!was_refused && had_grant_or_flag(call) &&
	    ((now->kind == JUDGED_ASK && !now->act[0]) || now->reason == REASON_NOT_ALLOWED))
		return REPLAY_SKIPPED;
	return REPLAY_CHANGED;
}

void replay_write_json(struct buffer *out, const struct audit_entry *call, struct judgement now)
{
	audit_view_json(out, call);
	buffer_truncate(out, buffer_length(out) - strlen("}\n"));
	jsonw_open(out, "now", '{');
	jsonw_text(out, "verdict", judgement_name(now.kind));
	jsonw_text(out, "reason", now.kind == JUDGED_DENY ? reason_info(now.reason)->name : NULL);
	jsonw_text(out, "rule", now.rule ? now.rule->text : NULL);
	jsonw_text(out, "rule_source", now.rule ? now.rule->source : NULL);
	jsonw_text(out, "act", now.act[0] ? now.act : NULL);
	buffer_add_text(out, "}}\n");
}

void replay_write_text(struct buffer *out, const struct audit_entry *call, struct judgement now,
                       struct audit_columns *columns)
{
	audit_view_text(out, call, columns);
	buffer_truncate(out, buffer_length(out) - strlen("\n"));
	buffer_format(out, " => %s", judgement_name(now.kind));
	if (now.kind == JUDGED_DENY)
		buffer_format(out, " %s", reason_info(now.reason)->name);
	if (now.rule) {
		buffer_add_text(out, " by ");
		printable_encode(out, slice_of(now.rule->source));
	} else if (now.learned) {
		buffer_add_text(out, " by learn mode");
	}
	if (now.act[0]) {
		buffer_add_text(out, ": ");
		printable_encode(out, slice_of(now.act));
	}
	buffer_add_byte(out, '\n');
}
