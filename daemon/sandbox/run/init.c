#include "daemon/sandbox/run/init.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/channel.h"
#include "daemon/io/socket.h"
#include "daemon/ipc/messages.h"
#include "daemon/sandbox/git/git_settings.h"
#include "daemon/sandbox/git/stand_in.h"
#include "daemon/sandbox/mounts/layout.h"
#include "daemon/sandbox/run/confine.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct init {
	struct channel channel;
	struct watch children;
	struct task reaper;
	int terminal; /* the standard descriptor that is our pty, or -1 */
	pid_t command;
};

static struct init *init_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct init, channel);
}

/* Sets the variables and returns the command's argv. Both keep pointing into `words`. */
static char **take_words(struct buffer *words)
{
	char **command = memory_new(buffer_length(words) + 1, sizeof(char *)), **next = command;
	char *word = words->data, *end = word + buffer_length(words);

	for (; word < end && *word; word += strlen(word) + 1)
		putenv(word);
	for (word++; word < end; word += strlen(word) + 1)
		*next++ = word;
	return command;
}

static _Noreturn void exec_command(const struct init *init, int words_fd)
{
	struct buffer words = buffer_growing(SIZE_MAX / 2);

	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN);
	if (init->terminal >= 0)
		tcsetpgrp(init->terminal, getpid());
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	if (lseek(words_fd, 0, SEEK_SET) < 0 || !file_read_all(words_fd, &words))
		_exit(RUN_FAILED);
	closefrom(STDERR_FILENO + 1);
	if (!confine_stdin()) {
		notice("cannot keep the sandbox from writing its standard input: %s", strerror(errno));
		_exit(RUN_FAILED);
	}
	layout_prepare_home();
	git_settings_link_ignore_file();

	char **command = take_words(&words);
	if (!command[0])
		_exit(RUN_FAILED);
	stand_ins_prepare();
	execvp(command[0], command);
	int cause = errno;
	notice("cannot run %s: %s%s", command[0], strerror(cause),
	       cause == ENOENT ? " (--ro PATH shows the sandbox more)" : "");
	_exit(cause == ENOENT ? RUN_NOT_FOUND : RUN_CANNOT_START);
}

static bool on_start(struct channel *channel, struct reader *body, int *fds)
{
	struct init *init = init_of(channel);

	(void)body;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (dup2(fds[fd], fd) < 0)
			return false;
		if (init->terminal < 0 && isatty(fd) && ioctl(fd, TIOCSCTTY, 0) == 0)
			init->terminal = fd;
	}
	/* The command has our user id, and could take the channel if we were dumpable. */
	if (init->command || prctl(PR_SET_DUMPABLE, 0) < 0 || (init->command = fork()) < 0)
		return false;
	if (init->command == 0)
		exec_command(init, fds[STDERR_FILENO + 1]);
	setpgid(init->command, init->command);
	return true;
}

/* Signals that a terminal would send to a whole job go to the command's process group. */
static bool on_signal(struct channel *channel, struct reader *body, int *fds)
{
	const struct init *init = init_of(channel);
	int number = (int)reader_number(body, 1);
	bool to_job = number != SIGTERM && number != SIGUSR1 && number != SIGUSR2;

	(void)fds;
	if (init->command && (!to_job || killpg(init->command, number) < 0))
		kill(init->command, number);
	return true;
}

/* A server that was told "localhost" may have taken either address. */
static bool on_connect(struct channel *channel, struct reader *body, int *fds)
{
	static const struct address loopbacks[] = {
		{ADDRESS_V4, {127, 0, 0, 1}},
		{ADDRESS_V6, {[15] = 1}},
	};
	uint16_t port = (uint16_t)reader_number(body, 2);

	(void)fds;
	for (size_t i = 0; i < COUNT_OF(loopbacks); i++) {
		SCOPED(fd_close) int fd = socket_connect_tcp(&(struct endpoint){loopbacks[i], port});
		int result = fd < 0 ? errno : socket_result(fd);
		if (fd >= 0 && (result == 0 || result == EINPROGRESS)) {
			channel_send(channel, &(struct packet){FROM_INIT_CONNECTED, {0}, {fd}, 1});
			return true;
		}
	}
	channel_send(channel, &(struct packet){.type = FROM_INIT_UNCONNECTED});
	return true;
}

static void on_run_gone(struct channel *channel, bool broken)
{
	(void)channel;
	(void)broken;
	_exit(RUN_FAILED);
}

static void reap(struct task *task)
{
	struct init *init = CONTAINER_OF(task, struct init, reaper);
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (pid != init->command)
			continue;
		if (!WIFSTOPPED(status)) {
			stand_ins_finish();
			_exit(WIFEXITED(status) ? WEXITSTATUS(status) : RUN_SIGNALLED + WTERMSIG(status));
		}
		channel_send(&init->channel, &(struct packet){.type = FROM_INIT_STOPPED});
	}
}

static bool say_ready(void)
{
	SCOPED(fd_close) int netns = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	SCOPED(fd_close) int mountns = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	SCOPED(fd_close) int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	SCOPED(fd_close) int self = (int)syscall(SYS_pidfd_open, getpid(), 0);

	return self >= 0 && netns >= 0 && mountns >= 0 && master >= 0 && unlockpt(master) == 0 &&
	       packet_send(CHILD_CHANNEL_FD,
	                   &(struct packet){FROM_INIT_READY, {0}, {netns, mountns, master, self}, 4});
}

void init_main(char *const *sockets)
{
	static const struct channel_route routes[] = {
		{TO_INIT_START, 0, 4, on_start},
		{TO_INIT_SIGNAL, 1, 0, on_signal},
		{TO_INIT_CONNECT, 2, 0, on_connect},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_run_gone};
	struct init init = {.terminal = -1, .reaper.run = reap};

	if (getpid() != 1 || !confine_system_calls() || !confine_sockets(sockets) || !say_ready()) {
		notice("cannot prepare the sandbox: %s", strerror(errno));
		_exit(RUN_FAILED);
	}
	loop_open();
	watch_start(&init.children, SIGCHLD, EV_SIGNAL, &init.reaper);
	channel_open(&init.channel, CHILD_CHANNEL_FD, &owner);
	loop_run();
	_exit(RUN_FAILED);
}
