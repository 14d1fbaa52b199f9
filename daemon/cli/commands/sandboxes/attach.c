/* `keymoat attach`: connects an existing network namespace to the daemon. */
#include "daemon/cli/commands/sandboxes/attaching.h"

#include <stdio.h>

static int report(const struct invocation *invocation, const struct daemon_answer *answer)
{
	const char *sandbox = daemon_text(answer->json, "sandbox");

	if (invocation_has(invocation, "json")) {
		printf("%.*s\n", SLICE_ARGS(answer->text));
		return STATUS_DONE;
	}
	puts(daemon_text(answer->json, "id"));
	notice("attached as %s. Put the output of `keymoat ca --bundle` inside, at /etc/keymoat.pem,",
	       sandbox);
	notice("and set there what this prints: keymoat env %s --format env-file "
	       "--proxy 127.0.0.1:%lld --ca-path /etc/keymoat.pem",
	       sandbox, daemon_number(answer->json, "proxy_port"));
	return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
	SCOPED(netns_target_release) struct netns_target target = NETNS_TARGET_NONE;

	if (attaching_count_selectors(invocation) != 1)
		return command_fail_with(STATUS_USAGE,
		                         "attach takes one of --pid, --netns and --container");
	int status = attaching_select(invocation, &target);
	return status == STATUS_DONE
	           ? attaching_attach(invocation, invocation->arguments[0], &target, report)
	           : status;
}

static const struct option_spec options[] = {
	{.name = "pid", .value = "PID", .help = "the namespace of this process, until it ends"},
	{.name = "netns", .value = "PATH", .help = "this network namespace, until `detach`"},
	{.name = "container",
     .value = "NAME",
     .help = "this Podman or Docker container, until it ends"},
	{.name = "json", .help = "print the attachment as a JSON object"},
};

const struct command attach_command = {
	.name = "attach",
	.arguments = "SANDBOX",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "serve a running container that has no network",
	.description =
		"Binds the daemon's listeners in a network namespace, whose TCP connections and\n"
		"DNS queries are then judged as SANDBOX's. It refuses a namespace that has any\n"
		"interface but lo. It prints the attachment's id.",
	.example = "keymoat attach coder --container agent",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
