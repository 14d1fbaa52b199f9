#include "daemon/cli/commands/approvals/grant_targets.h"

#include "base/memory.h"
#include "daemon/cli/config.h"

static bool serves(const json_t *daemon, const char *sandbox)
{
	if (json_is_true(json_object_get(daemon, "private")))
		return strcmp(daemon_text(daemon, "sandbox"), sandbox) == 0;
	return daemon_find(json_object_get(daemon, "sandboxes"), "name", sandbox) != NULL;
}

static bool is_chosen(const json_t *daemon, const struct invocation *invocation)
{
	SCOPED(memory_release) char *own = memory_format("%lld", daemon_number(daemon, "pid"));
	const char *pid = invocation_value(invocation, "daemon");
	const char *run = invocation_value(invocation, "run");

	return serves(daemon, invocation->arguments[0]) && (!pid || strcmp(pid, own) == 0) &&
	       (!run || strcmp(run, daemon_text(daemon, "run")) == 0) &&
	       strcmp(daemon_text(daemon, "phase"), "stopping") != 0;
}

static bool are_in_one_project(const json_t *daemons)
{
	const char *first = daemon_text(json_array_get(daemons, 0), "project");

	for (size_t i = 1; i < json_array_size(daemons); i++)
		if (strcmp(daemon_text(json_array_get(daemons, i), "project"), first) != 0)
			return false;
	return true;
}

static bool is_configured(const struct invocation *invocation)
{
	struct error ignored;
	SCOPED(policy_release) struct policy *policy = config_load(invocation, &ignored);

	return policy && policy_sandbox(policy, slice_of(invocation->arguments[0]));
}

/* A sandbox of the configuration is one sandbox wherever it runs. Any other only shares a name. */
static int check_projects(const struct invocation *invocation, const json_t *daemons)
{
	if (are_in_one_project(daemons))
		return STATUS_DONE;

	bool is_shared = is_configured(invocation);
	notice(is_shared ? "the grant goes to %s in each of these; an option chooses one:"
	                 : "several projects have a sandbox named %s; choose one:",
	       invocation->arguments[0]);
	for (size_t i = 0; i < json_array_size(daemons); i++) {
		const json_t *daemon = json_array_get(daemons, i);
		if (*daemon_text(daemon, "run"))
			notice("  --run %s  in %s", daemon_text(daemon, "run"), daemon_text(daemon, "project"));
		else
			notice("  --daemon %lld", daemon_number(daemon, "pid"));
	}
	return is_shared ? STATUS_DONE : STATUS_USAGE;
}

int grant_targets_choose(const struct invocation *invocation, json_t **daemons)
{
	const char *sandbox = invocation->arguments[0];
	int status = daemons_survey(invocation, daemons);

	if (status != STATUS_DONE)
		return status;
	for (size_t i = json_array_size(*daemons); i--;)
		if (!is_chosen(json_array_get(*daemons, i), invocation))
			json_array_remove(*daemons, i);
	if (json_array_size(*daemons) == 0)
		return command_fail_with(STATUS_FAILED,
		                         "%s serves sandbox \"%s\"; `keymoat status` lists them",
		                         invocation_has(invocation, "run")      ? "no run with that id"
		                         : invocation_has(invocation, "daemon") ? "no daemon with that pid"
		                                                                : "no daemon",
		                         sandbox);
	if (json_array_size(*daemons) > 1 &&
	    (invocation_has(invocation, "uses") || invocation_has(invocation, "bytes")))
		return command_fail_with(
			STATUS_USAGE,
			"several daemons serve %s, and each would count for itself: choose one with "
			"--daemon and a pid from `keymoat status`",
			sandbox);
	return check_projects(invocation, *daemons);
}
