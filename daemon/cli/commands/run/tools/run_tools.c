#include "daemon/cli/commands/run/tools/run_tools.h"

#include "base/os/file.h"
#include "daemon/cli/commands/run/tools/tool_command.h"
#include "daemon/cli/commands/run/tools/tool_launcher.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool fork_launcher(const struct tool_launcher *launcher, struct error *error)
{
	struct run *run = launcher->parent;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return error_set_errno(error, "cannot make a channel to a tool");
	SCOPED(fd_close) int workers = pair[0];
	SCOPED(fd_close) int bridge = pair[1];

	pid_t pid = fork();
	if (pid == 0)
		tool_launcher_main(launcher, bridge);
	if (pid < 0)
		return error_set_errno(error, "cannot start the launcher of a tool");
	run->launchers[run->launcher_count++] = pid;
	private_add_tool(&run->daemon, launcher->tool->name, workers);
	return true;
}

bool run_tools_start(struct run *run, run_starter *start, struct error *error)
{
	const struct tool_list tools = run->snapshot->policy->private_sandbox->tools;
	struct tool_launcher *launchers = ARENA_NEW(&run->arena, struct tool_launcher, tools.count);

	if (tools.count > SANDBOX_TOOLS_MAX)
		return error_set(error, "a sandbox has at most %d tools", SANDBOX_TOOLS_MAX);
	/* A tool finds its program and the working folder by their paths, while the sandbox runs. */
	if (tools.count)
		view_pin_shown(&run->layout.view);
	for (size_t i = 0; i < tools.count; i++) {
		const struct tool_spec *tool = tools.items[i];

		launchers[i] =
			(struct tool_launcher){run, tool, tool_command_prepare(run, tool, error), start};
		if (!launchers[i].command)
			return error_prefix(error, "%s: tool %s", tool->source, tool->name);
	}
	for (size_t i = 0; i < tools.count; i++)
		if (!fork_launcher(&launchers[i], error))
			return false;
	return true;
}

void run_tools_await(struct run *run)
{
	while (run->launcher_count) {
		pid_t pid = run->launchers[--run->launcher_count];
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	}
}
