/* `keymoat tool`: what an agent's MCP settings run to reach a tool in another sandbox. */
#include "daemon/cli/command.h"
#include "daemon/sandbox/mounts/layout.h"
#include "daemon/sandbox/netns/netns_bind.h"
#include "daemon/tools/client.h"

#include <unistd.h>

static int run_tool(const struct invocation *invocation)
{
	const char *name = invocation->arguments[0];
	struct error error;

	if (!tool_check_name(slice_of(name), &error))
		return command_fail(STATUS_USAGE, &error);
	if (access(LAYOUT_PROGRAM, F_OK) < 0)
		return command_fail_with(STATUS_USAGE,
		                         "this command works only inside `keymoat run` or `keymoat agent`");
	return tool_client_run(name, NETNS_PROXY_PORT) ? STATUS_DONE : STATUS_FAILED;
}

const struct command tool_command = {
	.name = "tool",
	.arguments = "NAME",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "inside a sandbox, speak to an MCP server that has its own",
	.description = "Starts one of the sandbox's `tools` in a sandbox of its own, and acts as that\n"
				   "MCP server on standard input and output. Each call is judged and recorded.",
	.example = "keymoat tool jira",
	.run = run_tool,
};
