/* `keymoat hook`: an OCI hook that attaches a container while it is being created. */
#include "base/os/file.h"
#include "daemon/cli/commands/sandboxes/attaching.h"

#include <limits.h>
#include <unistd.h>

#define ANNOTATION "keymoat.sandbox"

enum {
	CONTAINER_STATE_MAX = 4 * 1024 * 1024
};

/* Reads the container's "State", as the OCI runtime specification defines it. */
static json_t *read_state(struct error *error)
{
	SCOPED(buffer_release) struct buffer input = buffer_growing(CONTAINER_STATE_MAX);
	json_error_t fault;

	if (isatty(STDIN_FILENO)) {
		error_write(error, "a container runtime runs this command; see `keymoat help hook`");
		return NULL;
	}
	if (!file_read_all(STDIN_FILENO, &input)) {
		error_write_errno(error, "cannot read the container's state from standard input");
		return NULL;
	}
	json_t *state =
		json_loadb(buffer_text(&input), buffer_length(&input), JSON_REJECT_DUPLICATES, &fault);
	if (!state)
		error_write(error, "standard input is not a container's state: %s", fault.text);
	return state;
}

static int run(const struct invocation *invocation)
{
	SCOPED(netns_target_release) struct netns_target target = NETNS_TARGET_NONE;
	struct error error;
	SCOPED(json_decrefp) json_t *state = read_state(&error);

	if (!state)
		return command_fail(STATUS_USAGE, &error);
	const char *sandbox = daemon_text(json_object_get(state, "annotations"), ANNOTATION);
	long long pid = daemon_number(state, "pid");
	if (!*sandbox)
		return command_fail_with(STATUS_USAGE,
		                         "the container needs the annotation " ANNOTATION "=SANDBOX");
	if (pid <= 0 || pid > INT_MAX)
		return command_fail_with(
			STATUS_USAGE,
			"the container's state has no pid: run this hook at the createRuntime stage");
	if (!netns_target_of_process(&target, (pid_t)pid, &error))
		return command_fail_with(STATUS_FAILED, "cannot attach: %s", error.text);
	return attaching_attach(invocation, sandbox, &target, NULL);
}

const struct command hook_command = {
	.name = "hook",
	.summary = "attach a container as it is created: an OCI hook",
	.description =
		"Run by a container runtime, at the createRuntime stage. Reads the container's\n"
		"state from standard input, and attaches it as the sandbox that its annotation\n" ANNOTATION
		" names. If that fails, the container does not start.",
	.example = "podman --hooks-dir /usr/local/share/keymoat/hooks.d run --network none \\\n"
			   "  --annotation " ANNOTATION "=coder IMAGE",
	.run = run,
};
