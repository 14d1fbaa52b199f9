/* `keymoat approve` and `keymoat refuse`: decide one request that awaits approval. */
#include "base/text/number.h"
#include "daemon/cli/commands/approvals/pending_requests.h"

static int run(const struct invocation *invocation)
{
	SCOPED(json_decrefp) json_t *requests = NULL;
	const char *grant_for = invocation_value(invocation, "for");
	const struct approval_scope scope = {grant_for, invocation_has(invocation, "host"),
	                                     invocation_has(invocation, "always")};
	int64_t duration;

	if (grant_for && scope.always)
		return command_fail_with(STATUS_USAGE, "--always has no end, so it cannot go with --for");
	if (grant_for && (!number_parse_duration(slice_of(grant_for), &duration) || duration == 0))
		return command_fail_with(STATUS_USAGE, "--for takes " NUMBER_DURATION_WANTED);
	int status = pending_requests_get(invocation, &requests);
	const json_t *request = daemon_find(requests, "id", invocation->arguments[0]);
	if (request)
		return invocation->command == &approve_command
		           ? pending_request_approve(invocation, request, scope)
		           : pending_request_refuse(invocation, request);
	if (status != STATUS_DONE)
		return status;
	return command_fail_with(STATUS_FAILED,
	                         "nothing with this id is waiting; `keymoat pending` lists what is");
}

static const struct option_spec options[] = {
	{.name = "for", .value = "DURATION", .help = "also grant its rule for this long"},
	{.name = "host", .help = "grant the call's method on its whole host, until the run ends"},
	{.name = "always", .help = "grant the rule, and keep it for later runs in the project"},
};

const struct command approve_command = {
	.name = "approve",
	.arguments = "ID",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "let a held call go, or grant a rule that was asked for",
	.description = "Lets this one call go. With --for it also grants exactly the rule that\n"
				   "`pending` shows, and prints the grant's id. A sandbox's request for a rule is\n"
				   "always granted, by default for 10 minutes.",
	.example = "keymoat approve 7be04c91d35a --host --always",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};

const struct command refuse_command = {
	.name = "refuse",
	.arguments = "ID",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "refuse a held call or a request for a rule",
	.description = "The call gets 403 with the reason not_approved. Nothing of it has left.",
	.example = "keymoat refuse 7be04c91d35a",
	.run = run,
};
