/*
 * `keymoat audit replay`: lists the calls that the present configuration would decide differently.
 */
#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/replay.h"
#include "daemon/cli/commands/audit/log_input.h"
#include "daemon/cli/config.h"

#include <inttypes.h>
#include <stdio.h>

static int run(const struct invocation *invocation)
{
	struct error error;
	SCOPED(policy_release) struct policy *policy = config_load(invocation, &error);
	SCOPED(log_input_release) struct log_input input = {0};
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX / 2);
	bool json = invocation_has(invocation, "json");
	struct audit_columns columns = {0};
	uint64_t counts[REPLAY_SKIPPED + 1] = {0};
	const struct audit_entry *call;
	enum audit_step step;

	if (!policy || !log_input_open(&input, invocation, &error))
		return command_fail(STATUS_USAGE, &error);
	while ((step = log_input_next(&input, &call, &error)) == AUDIT_STEP_CALL && !ferror(stdout)) {
		if (facts_is_admin(call))
			continue;

		struct judgement now;
		enum replay_result result = replay_call(policy, call, &now);
		sum_add(&counts[result], facts_count(call));
		if (result != REPLAY_CHANGED)
			continue;
		if (json)
			replay_write_json(&line, call, now);
		else
			replay_write_text(&line, call, now, &columns);
		progress_clear(&input.progress);
		command_print(buffer_slice(&line));
		buffer_truncate(&line, 0);
	}
	if (step == AUDIT_STEP_FAILED)
		return command_fail(STATUS_FAILED, &error);
	if (fflush(stdout) == 0 && step == AUDIT_STEP_NONE)
		notice("calls with another verdict: %" PRIu64 ", the same: %" PRIu64 ", skipped: %" PRIu64,
		       counts[REPLAY_CHANGED], counts[REPLAY_SAME], counts[REPLAY_SKIPPED]);
	if (invocation_has(invocation, "strict") && !counts[REPLAY_CHANGED] && !counts[REPLAY_SAME] &&
	    !counts[REPLAY_SKIPPED])
		return command_fail_with(STATUS_FAILED, LOG_INPUT_NO_CALL);
	return counts[REPLAY_CHANGED] && invocation_has(invocation, "strict") ? STATUS_FAILED
	                                                                      : STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "json", .help = "one JSON object a line"},
	{.name = "strict", .help = "exit with 1 if a verdict changes, or if there is no call"},
	LOG_INPUT_OPTIONS,
};

const struct command audit_replay_command = {
	.name = "audit replay",
	.summary = "list the recorded calls whose verdict the file now changes",
	.description = "Judges the recorded calls again by the configuration as it is now, and lists\n"
				   "those that it would treat otherwise. It skips the refusals that the rules did\n"
				   "not decide. Nothing is resolved or sent.",
	.example = "keymoat audit replay -c tighter.yaml --since 7d",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
