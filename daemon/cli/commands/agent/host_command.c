#include "daemon/cli/commands/agent/host_command.h"

#include "base/os/file.h"
#include "base/os/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool host_command_run(const char *const *words, int output, int64_t timeout)
{
	pid_t pid;
	int status;

	if (!launch_command(words, -1, output, &pid))
		return false;

	SCOPED(fd_close) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = process, .events = POLLIN}, 1, (int)timeout));
	killpg(pid, SIGKILL);
	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}
