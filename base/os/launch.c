#include "base/os/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

static int redirect(posix_spawn_file_actions_t *actions, int fd, int place)
{
	return fd < 0 ? posix_spawn_file_actions_addopen(actions, place, "/dev/null", O_RDWR, 0)
	              : posix_spawn_file_actions_adddup2(actions, fd, place);
}

bool launch_command(const char *const *words, int input, int output, pid_t *pid)
{
	const short flags = POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	int code;

	sigfillset(&all);
	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	if (!(code = posix_spawnattr_setflags(&attributes, flags)) &&
	    !(code = posix_spawnattr_setsigdefault(&attributes, &all)) &&
	    !(code = posix_spawnattr_setsigmask(&attributes, &none)) &&
	    !(code = redirect(&actions, input, STDIN_FILENO)) &&
	    !(code = redirect(&actions, output, STDOUT_FILENO)) &&
	    !(code = redirect(&actions, -1, STDERR_FILENO)) &&
	    !(code = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1)) &&
	    !(code = posix_spawn_file_actions_addchdir_np(&actions, "/")))
		code = posix_spawnp(pid, words[0], &actions, &attributes, (char *const *)words, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	errno = code;
	return code == 0;
}
