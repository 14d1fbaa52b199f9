#include "daemon/helpers/child.h"

#include "base/os/file.h"
#include "daemon/ipc/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The host's TLS policy must reach the processes that speak TLS. */
static const struct slice inherited[] = {
	SLICE_INIT("OPENSSL_CONF="), SLICE_INIT("OPENSSL_MODULES="), SLICE_INIT("LD_LIBRARY_PATH="),
#ifdef KEYMOAT_INSTRUMENTED
	SLICE_INIT("ASAN_OPTIONS="), SLICE_INIT("LSAN_OPTIONS="),    SLICE_INIT("UBSAN_OPTIONS="),
#endif
};

/*
 * OpenSSL and nghttp2 free and allocate small blocks by the dozen, but by default glibc caches only
 * seven of each size.
 */
#define ALLOCATOR_SETTING "GLIBC_TUNABLES=glibc.malloc.tcache_count=256"

static void choose_environment(char *(*chosen)[COUNT_OF(inherited) + 2])
{
	size_t count = 0;

	(*chosen)[count++] = (char *)ALLOCATOR_SETTING;
	for (char **entry = environ; *entry; entry++)
		for (size_t i = 0; i < COUNT_OF(inherited) && count <= COUNT_OF(inherited); i++)
			if (slice_starts_with(slice_of(*entry), inherited[i]))
				(*chosen)[count++] = *entry;
	(*chosen)[count] = NULL;
}

static int start(const char *role, int channel, pid_t *pid)
{
	char *arguments[] = {(char *)"keymoat", (char *)role, NULL};
	char *environment[COUNT_OF(inherited) + 2];
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int code;

	choose_environment(&environment);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	/* In its own session, a child gets no signal from the terminal, even while it starts. */
	if (!(code = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID)) &&
	    !(code = posix_spawn_file_actions_adddup2(&actions, channel, CHILD_CHANNEL_FD)) &&
	    !(code = posix_spawn_file_actions_addclosefrom_np(&actions, CHILD_CHANNEL_FD + 1)) &&
	    !(code =
	          posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0)) &&
	    !(code = posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO)))
		code = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

bool child_start(const char *role, pid_t *pid, int *channel, struct error *error)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_set_errno(error, "cannot make a channel to a child");
	SCOPED(fd_close) int ours = pair[0];
	SCOPED(fd_close) int theirs = pair[1];

	int code = start(role, theirs, pid);
	if (code) {
		errno = code;
		return error_set_errno(error, "cannot start a child");
	}
	*channel = fd_steal(&ours);
	return true;
}

bool child_ensure(struct child *child, const char *role, const struct channel_owner *owner,
                  struct error *error)
{
	pid_t pid;
	int fd;

	if (child->pid)
		return true;
	if (!child_start(role, &pid, &fd, error))
		return false;
	child->pid = pid;
	channel_open(&child->channel, fd, owner);
	return true;
}

static void reap(struct child *child)
{
	channel_close(&child->channel);
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	child->pid = 0;
}

void child_kill(struct child *child)
{
	if (!child->pid)
		return;
	kill(child->pid, SIGKILL);
	reap(child);
}

void child_finish(struct child *child, int64_t timeout)
{
	if (!child->pid)
		return;
	channel_flush(&child->channel, timeout);
	reap(child);
}
