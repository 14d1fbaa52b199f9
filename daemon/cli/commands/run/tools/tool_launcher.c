#include "daemon/cli/commands/run/tools/tool_launcher.h"

#include "base/os/file.h"
#include "daemon/cli/commands/run/tools/tool_layout.h"
#include "daemon/helpers/child.h"
#include "daemon/ipc/messages.h"
#include "daemon/tools/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* One running copy of the tool. */
struct copy {
	const struct tool_launcher *launcher;
	int session; /* the channel to the bridge */
};

static bool extend_layout(struct run *run, struct error *error)
{
	const struct tool_launcher *launcher = ((struct copy *)run->plan->context)->launcher;

	return tool_layout_extend(&run->layout, launcher->parent, launcher->tool, launcher->command[0],
	                          error);
}

/* With O_ASYNC, the kernel sends the owner this signal as soon as the other end closes. */
static bool kill_on_close(int channel, pid_t pid)
{
	return fcntl(channel, F_SETOWN, pid) == 0 && fcntl(channel, F_SETSIG, SIGKILL) == 0 &&
	       fcntl(channel, F_SETFL, O_ASYNC) == 0 &&
	       poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, 0) == 0;
}

static void starting(struct run *run)
{
	int session = ((struct copy *)run->plan->context)->session;
	const struct sandbox *sandbox = run->snapshot->policy->private_sandbox;
	const struct slice *placeholders =
		run->snapshot->sandbox_credentials[sandbox->index].placeholders;
	bool is_sent = true;

	for (size_t i = 0; is_sent && i < sandbox->secret_count; i++)
		is_sent = packet_send(
			session, &(struct packet){.type = TO_SESSION_PLACEHOLDER, .body = placeholders[i]});
	if (!is_sent || !packet_send(session, &(struct packet){.type = TO_SESSION_READY}) ||
	    !kill_on_close(session, run->jail.pid))
		kill(run->jail.pid, SIGKILL);
}

/* `fds` are those of FROM_BRIDGE_START. */
static _Noreturn void run_copy(const struct tool_launcher *launcher, const int *fds)
{
	static const struct option_spec sandbox = {.name = "sandbox"}, config = {.name = "config"};
	struct option_use options[] = {{&sandbox, launcher->tool->sandbox->name},
	                               {&config, launcher->parent->config}};
	const struct invocation invocation = {.command = launcher->parent->invocation->command,
	                                      .options = options,
	                                      .option_count = COUNT_OF(options)};
	struct copy copy = {launcher, fds[3]};
	const struct run_plan plan = {
		.command = launcher->command,
		.parent = launcher->parent,
		.standard = fds,
		.context = &copy,
		.extend_layout = extend_layout,
		.starting = starting,
	};
	uint8_t status = (uint8_t)launcher->start(&invocation, &plan);

	(void)!packet_send(copy.session,
	                   &(struct packet){.type = TO_SESSION_STATUS, .body = slice_make(&status, 1)});
	_exit(EXIT_SUCCESS);
}

static void serve(const struct tool_launcher *launcher, int bridge, pid_t bridge_pid)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;
	size_t running = 0;

	while (packet_receive(bridge, &storage, &packet) && packet.type == FROM_BRIDGE_START &&
	       packet.fd_count == 4) {
		/* The bridge keeps to this limit too, so at most a copy that is ending is waited for. */
		for (pid_t ended;
		     (ended = waitpid(-1, NULL, running < TOOL_SESSIONS_MAX ? WNOHANG : 0)) > 0;)
			running -= ended != bridge_pid;

		pid_t pid = fork();
		if (pid == 0) {
			close(bridge);
			run_copy(launcher, packet.fds);
		}
		running += pid > 0;
		packet_close_fds(&packet);
	}
}

/* Keeps only standard error and `workers`, and gets no signal from the terminal. */
static bool detach(const struct tool_launcher *launcher, int workers, struct error *error)
{
	int null = open("/dev/null", O_RDWR);

	if (setsid() < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    dup2(workers, CHILD_CHANNEL_FD) < 0 ||
	    setenv("PATH", layout_trusted_path(&launcher->parent->layout), 1) < 0)
		return error_set_errno(error, "cannot start its launcher");
	closefrom(CHILD_CHANNEL_FD + 1);
	prctl(PR_SET_NAME, "keymoat-tool");
	return true;
}

void tool_launcher_main(const struct tool_launcher *launcher, int workers)
{
	char storage[8];
	struct buffer body = buffer_fixed(storage, sizeof storage);
	struct error error;
	pid_t pid;
	int bridge;

	if (!detach(launcher, workers, &error) ||
	    !child_start(ROLE_TOOL_BRIDGE, &pid, &bridge, &error)) {
		notice("tool %s: %s", launcher->tool->name, error.text);
		_exit(EXIT_FAILURE);
	}
	buffer_add_number(&body, (uint64_t)launcher->tool->timeout, sizeof storage);

	bool has_begun = packet_send(
		bridge, &(struct packet){TO_BRIDGE_BEGIN, buffer_slice(&body), {CHILD_CHANNEL_FD}, 1});
	close(CHILD_CHANNEL_FD);
	if (has_begun)
		serve(launcher, bridge, pid);
	close(bridge);
	while (TEMP_FAILURE_RETRY(wait(NULL)) > 0)
		continue;
	_exit(EXIT_SUCCESS);
}
