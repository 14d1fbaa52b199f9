#include "daemon/cli/cli.h"
#include "daemon/helpers/metrics_server.h"
#include "daemon/helpers/netns_binder.h"
#include "daemon/helpers/sweeper.h"
#include "daemon/helpers/syncer.h"
#include "daemon/ipc/libraries.h"
#include "daemon/ipc/messages.h"
#include "daemon/sandbox/run/init.h"
#include "daemon/tools/bridge.h"
#include "daemon/tools/protocol.h"
#include "daemon/worker/worker.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/*
 * If a standard descriptor were closed at startup, a key file or a log could get its number, and
 * our output would go into that file. A read-only /dev/null keeps the number in use.
 */
static bool hold_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			return false;
	return true;
}

int main(int count, char **words)
{
	static const struct {
		const char *role;
		int (*run)(void);
	} children[] = {
		{ROLE_WORKER, worker_main},
		{ROLE_SYNCER, syncer_main},
		{ROLE_SWEEPER, sweeper_main},
		{ROLE_METRICS_SERVER, metrics_server_main},
		{ROLE_NETNS_BINDER, netns_binder_main},
		{ROLE_TOOL_BRIDGE, tool_bridge_main},
	};

	if (count < 1 || !hold_standard_descriptors())
		return EXIT_FAILURE;
	libraries_end_without_memory();
	for (size_t i = 0; count == 2 && i < COUNT_OF(children); i++)
		if (strcmp(words[1], children[i].role) == 0)
			return children[i].run();
	if (count >= 2 && strcmp(words[1], ROLE_SANDBOX_INIT) == 0)
		init_main(words + 2);
	return cli_run((const char *const *)words + 1);
}
