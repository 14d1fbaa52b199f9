#include "daemon/sandbox/netns/netns_find.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "daemon/sandbox/netns/netns_bind.h"

#include "base/os/launch.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	ENGINE_OUTPUT_MAX = 64 * 1024
};

bool netns_target_of_path(struct netns_target *target, const char *path, struct error *error)
{
	target->netns = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (target->netns < 0)
		return error_set_errno(error, "cannot open %s", path);
	return netns_identify(target->netns, &target->inode, error);
}

bool netns_target_of_process(struct netns_target *target, pid_t pid, struct error *error)
{
	SCOPED(memory_release) char *path = memory_format("/proc/%d/ns/net", pid);

	target->pid = pid;
	target->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (target->pidfd < 0)
		return error_set_errno(error, "cannot find process %d", pid);
	if (!netns_target_of_path(target, path, error))
		return false;
	/* If the process still runs, its pid was not reused while we opened the namespace. */
	return poll(&(struct pollfd){.fd = target->pidfd, .events = POLLIN}, 1, 0) == 0 ||
	       error_set(error, "process %d has ended", pid);
}

/* Only the last line matters, because a container engine prints its warnings first. */
static struct slice last_line(struct slice text)
{
	struct slice last = {0}, line;

	while (text.length) {
		slice_cut(&text, '\n', &line);
		last = line.length ? line : last;
	}
	return last;
}

static bool inspect(const char *engine, const char *name, pid_t *pid, struct error *error)
{
	const char *words[] = {engine, "container", "inspect", "--format={{.State.Pid}}",
	                       "--",   name,        NULL};
	SCOPED(fd_close) int errors = file_from_bytes(SLICE(""));
	SCOPED(buffer_release) struct buffer text = buffer_growing(ENGINE_OUTPUT_MAX);
	int status = errors < 0 ? -1 : launch_run(words, -1, &text, errors, 0);
	uint64_t number;

	if (status < 0)
		return errno == ENOENT ? error_set(error, "not on PATH")
		                       : error_set_errno(error, "cannot run it");
	if (status && lseek(errors, 0, SEEK_SET) == 0)
		(void)!file_read_all(errors, &text);

	struct slice line = last_line(buffer_slice(&text));
	if (status || !number_parse(line, INT_MAX, &number))
		return error_set(error, "\"%.*s\"", SLICE_ARGS(slice_head(line, 300)));
	*pid = (pid_t)number;
	return number || error_set(error, "it is not running");
}

bool netns_target_of_container(struct netns_target *target, const char *name, struct error *error)
{
	struct error from_podman, from_docker;
	pid_t podman, docker;
	bool in_podman = inspect("podman", name, &podman, &from_podman);
	bool in_docker = inspect("docker", name, &docker, &from_docker);

	if (!in_podman && !in_docker)
		return error_set(error, "podman: %s; docker: %s", from_podman.text, from_docker.text);
	/* Both find the same process if `docker` is an alias for Podman. */
	if (in_podman && in_docker && podman != docker)
		return error_set(error,
		                 "both engines have one of that name: give --pid %d for Podman's, or "
		                 "--pid %d for Docker's",
		                 podman, docker);
	return netns_target_of_process(target, in_podman ? podman : docker, error);
}

void netns_target_release(struct netns_target *target)
{
	fd_close(&target->netns);
	fd_close(&target->pidfd);
}
