/* `keymoat audit suggest`: proposes rules for the calls that were learned or refused. */
#include "base/memory.h"
#include "daemon/audit/review/suggest/suggest.h"
#include "daemon/cli/commands/audit/log_input.h"
#include "daemon/cli/config.h"

#include <inttypes.h>

static int print(const struct invocation *invocation, struct wants *wants)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);
	struct suggestions suggestions = suggest(wants);

	if (invocation_has(invocation, "json"))
		suggestions_write_json(&out, &suggestions);
	else
		suggestions_write_yaml(&out, &suggestions);
	command_print(buffer_slice(&out));
	if (suggestions.left_out)
		notice("%" PRIu64 " calls are left out, since there were too many different ones: "
		       "narrow the choice with --sandbox, --host or --since",
		       suggestions.left_out);
	return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
	struct error error;
	/* `keymoat run` works without a configuration file, so this command must too. */
	SCOPED(memory_release) char *path = config_locate(invocation, &error);
	SCOPED(policy_release) struct policy *policy = path ? config_load(invocation, &error) : NULL;
	SCOPED(offers_release) struct offers offers = {0};
	SCOPED(log_input_release) struct log_input input = {0};
	SCOPED(wants_release) struct wants wants = {.policy = policy, .offers = &offers};
	const struct audit_entry *call;
	enum audit_step step;

	if ((path && !policy) || !log_input_open(&input, invocation, &error) ||
	    !offers_load(&offers, path, &error))
		return command_fail(STATUS_USAGE, &error);
	while ((step = log_input_next(&input, &call, &error)) == AUDIT_STEP_CALL)
		wants_add(&wants, call);
	return step == AUDIT_STEP_NONE ? print(invocation, &wants)
	                               : command_fail(STATUS_FAILED, &error);
}

static const struct option_spec options[] = {
	{.name = "json", .help = "one JSON object a line"},
	LOG_INPUT_OPTIONS,
};

const struct command audit_suggest_command = {
	.name = "audit suggest",
	.summary = "write narrow rules for the learned and refused calls",
	.description = "Prints, as YAML to paste, the fewest narrow rules that cover the learned and\n"
				   "refused calls. It adds no method, and lists suspicious calls apart, with no\n"
				   "rule. The sandbox chose these calls: read each rule before you add it.",
	.example = "keymoat audit suggest --sandbox coder --since 1d",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
