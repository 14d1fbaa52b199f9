/* `keymoat detach`: ends an attachment. */
#include "base/memory.h"
#include "daemon/api/routes.h"
#include "daemon/cli/commands/sandboxes/attaching.h"

static int report(const struct invocation *invocation, const struct daemon_answer *answer)
{
	(void)invocation;
	notice("detached %s from %s", daemon_text(answer->json, "id"),
	       daemon_text(answer->json, "sandbox"));
	return STATUS_DONE;
}

/* Finds the daemon's attachment by `id`, or by `netns` if `id` is NULL. Returns its id or NULL. */
static const char *find(const json_t *daemon, const char *id, uint64_t netns)
{
	const json_t *attachments = json_object_get(daemon, "attachments");

	for (size_t i = 0; i < json_array_size(attachments); i++) {
		const json_t *attachment = json_array_get(attachments, i);
		if (id ? strcmp(daemon_text(attachment, "id"), id) == 0
		       : (uint64_t)daemon_number(attachment, "netns") == netns)
			return daemon_text(attachment, "id");
	}
	return NULL;
}

static int detach(const struct invocation *invocation, const char *id, uint64_t netns)
{
	SCOPED(json_decrefp) json_t *daemons = NULL;
	int status = daemons_survey(invocation, &daemons);

	if (status != STATUS_DONE)
		return status;
	for (size_t i = 0; i < json_array_size(daemons); i++) {
		const json_t *daemon = json_array_get(daemons, i);
		const char *found = find(daemon, id, netns);
		if (!found)
			continue;
		SCOPED(memory_release) char *path = memory_format(API_ATTACHMENTS "/%s", found);
		struct daemon_request request = {.method = "DELETE", .path = path, .callback = report};
		return daemon_ask(invocation, daemon, &request);
	}
	return command_fail_with(STATUS_FAILED,
	                         "there is no such attachment; `keymoat status` lists them");
}

static int run(const struct invocation *invocation)
{
	SCOPED(netns_target_release) struct netns_target target = NETNS_TARGET_NONE;
	const char *id = invocation->argument_count ? invocation->arguments[0] : NULL;

	if (invocation->argument_count + attaching_count_selectors(invocation) != 1)
		return command_fail_with(STATUS_USAGE,
		                         "detach takes an id, or one of --pid, --netns and --container");
	int status = id ? STATUS_DONE : attaching_select(invocation, &target);
	return status == STATUS_DONE ? detach(invocation, id, target.inode) : status;
}

static const struct option_spec options[] = {
	{.name = "pid", .value = "PID", .help = "the network namespace of this process"},
	{.name = "netns", .value = "PATH", .help = "this network namespace"},
	{.name = "container", .value = "NAME", .help = "this Podman or Docker container"},
};

const struct command detach_command = {
	.name = "detach",
	.arguments = "[ID]",
	.most_arguments = 1,
	.summary = "stop serving an attached container",
	.description =
		"Ends an attachment, named by its id or as it was for `attach`, and cuts its open\n"
		"connections. The namespace then has no network, and can be attached again.",
	.example = "keymoat detach --container agent",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
