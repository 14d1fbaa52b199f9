/* `keymoat serve`: runs the daemon in the foreground. */
#include "base/memory.h"
#include "daemon/cli/config.h"
#include "daemon/keeper/keeper.h"

static int run(const struct invocation *invocation)
{
	struct error error;
	SCOPED(memory_release) char *path = config_locate(invocation, &error);

	return path ? keeper_serve(path) : command_fail(STATUS_USAGE, &error);
}

const struct command serve_command = {
	.name = "serve",
	.summary = "run the proxy in the foreground",
	.description =
		"Serves every sandbox in the file, and prints `keymoat: ready` on standard error\n"
		"once it does. SIGHUP reloads. SIGTERM and SIGINT stop it, giving open calls 30\n"
		"seconds to finish; a second signal cuts them.",
	.example = "keymoat serve -c keymoat.yaml",
	.run = run,
};
