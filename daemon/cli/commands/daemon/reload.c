/* `keymoat reload`: makes the running daemons reread their configuration. */
#include "daemon/api/routes.h"
#include "daemon/cli/config.h"
#include "daemon/cli/daemons.h"

static int report(const struct invocation *invocation, const struct daemon_answer *answer)
{
	(void)invocation;
	daemon_print_warnings(answer);
	notice("reloaded %s", json_string_value(json_object_get(answer->json, "config")));
	return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
	int status =
		daemons_ask(invocation, &(struct daemon_request){"POST", API_RELOAD, .callback = report});
	struct error error;

	if (status != STATUS_FAILED || !config_exists(invocation))
		return status;
	/* If an invalid file lost its `state`, we looked for the daemon in the wrong folder. */
	SCOPED(policy_release) struct policy *policy = config_load(invocation, &error);
	return policy ? status : command_fail(STATUS_USAGE, &error);
}

const struct command reload_command = {
	.name = "reload",
	.summary = "make the running daemon reread its file",
	.description =
		"Returns once every worker has the new policy. Calls that it still allows go on,\n"
		"and the rest are cut. A bad file changes nothing, and the exit status is 2.",
	.example = "keymoat check && keymoat reload",
	.run = run,
};
