#include "base/os/launch.h"

#include "base/os/file.h"

#include "base/os/clock.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int redirect(posix_spawn_file_actions_t *actions, int fd, int place)
{
	return fd < 0 ? posix_spawn_file_actions_addopen(actions, place, "/dev/null", O_RDWR, 0)
	              : posix_spawn_file_actions_adddup2(actions, fd, place);
}

static bool spawn(const char *const *words, const int standard[3], short flags, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	int code;

	flags |= POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
	sigfillset(&all);
	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	if (!(code = posix_spawnattr_setflags(&attributes, flags)) &&
	    !(code = posix_spawnattr_setsigdefault(&attributes, &all)) &&
	    !(code = posix_spawnattr_setsigmask(&attributes, &none)) &&
	    !(code = redirect(&actions, standard[0], STDIN_FILENO)) &&
	    !(code = redirect(&actions, standard[1], STDOUT_FILENO)) &&
	    !(code = redirect(&actions, standard[2], STDERR_FILENO)) &&
	    !(code = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1)) &&
	    !(code = posix_spawn_file_actions_addchdir_np(&actions, "/")))
		code = posix_spawnp(pid, words[0], &actions, &attributes, (char *const *)words, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	errno = code;
	return code == 0;
}

bool launch_command(const char *const *words, int input, int output, pid_t *pid)
{
	return spawn(words, (int[]){input, output, -1}, POSIX_SPAWN_SETPGROUP, pid);
}

bool launch_explain(int errors, int status, struct error *error)
{
	char text[sizeof error->text / 2];
	ssize_t length = pread(errors, text, sizeof text, 0);
	struct slice rest = slice_make(text, length < 0 ? 0 : (size_t)length), line;

	slice_cut(&rest, '\n', &line);
	return line.length ? error_set(error, "%.*s", SLICE_ARGS(line))
	                   : error_set(error, "exit status %d", status);
}

static bool read_some(int *from, struct buffer *output)
{
	char chunk[16 * 1024];
	ssize_t count = TEMP_FAILURE_RETRY(read(*from, chunk, sizeof chunk));

	if (count <= 0) {
		fd_close(from);
		return count == 0;
	}
	buffer_add(output, slice_make(chunk, (size_t)count));
	explicit_bzero(chunk, (size_t)count);
	errno = EFBIG;
	return !output->overflowed;
}

/* Reads until the process ends. A child that it leaves behind may keep the pipe open for ever. */
static bool await_end(pid_t pid, int *from, struct buffer *output, int64_t timeout)
{
	SCOPED(fd_close) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	int64_t deadline = clock_steady() + timeout;

	while (process >= 0) {
		/* In this order, an ended process has written all its output when the pipe is polled. */
		struct pollfd events[] = {{process, POLLIN, 0}, {*from, POLLIN, 0}};
		int64_t left = deadline - clock_steady();

		if (timeout && left <= 0) {
			errno = ETIMEDOUT;
			return false;
		}
		if (poll(events, COUNT_OF(events), timeout ? (int)left : -1) < 0 && errno != EINTR)
			return false;
		if (output && events[1].revents && !read_some(from, output))
			return false;
		if (events[0].revents && !events[1].revents)
			return true;
	}
	return false;
}

int launch_run(const char *const *words, int input, struct buffer *output, int errors,
               int64_t timeout)
{
	int ends[2] = {-1, -1}, status;
	pid_t pid;

	if (output && pipe2(ends, O_CLOEXEC) < 0)
		return -1;

	SCOPED(fd_close) int from = ends[0];
	bool has_started =
		spawn(words, (int[]){input, ends[1], errors}, timeout ? POSIX_SPAWN_SETPGROUP : 0, &pid);

	fd_close(&ends[1]);
	if (!has_started)
		return -1;

	bool has_ended = await_end(pid, &from, output, timeout);
	int cause = errno;

	kill(timeout ? -pid : pid, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -1;
	errno = cause;
	if (!has_ended)
		return -1;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int launch_and_wait(const char *const *words, int input, struct buffer *output, struct error *error)
{
	SCOPED(fd_close) int errors = file_from_bytes(SLICE(""));
	int status = errors < 0 ? -1 : launch_run(words, input, output, errors, 0);

	if (status < 0)
		error_write_errno(error, "cannot run %s", words[0]);
	else if (status != 0)
		launch_explain(errors, status, error);
	return status;
}
