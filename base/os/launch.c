#include "base/os/launch.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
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

	sigfillset(&all);
	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	if (!(code = posix_spawnattr_setflags(&attributes, flags | POSIX_SPAWN_SETSIGDEF |
	                                                       POSIX_SPAWN_SETSIGMASK)) &&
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

int launch_and_wait(const char *const *words, int input, struct buffer *output, struct error *error)
{
	SCOPED(fd_close) int printed = file_from_bytes(SLICE(""));
	SCOPED(fd_close) int errors = file_from_bytes(SLICE(""));
	pid_t pid;
	int status;

	if (printed < 0 || errors < 0 || !spawn(words, (int[]){input, printed, errors}, 0, &pid) ||
	    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || lseek(printed, 0, SEEK_SET) < 0 ||
	    (output && !file_read_all(printed, output))) {
		error_write_errno(error, "cannot run %s", words[0]);
		return -1;
	}
	status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	if (status != 0)
		launch_explain(errors, status, error);
	return status;
}
