#include "daemon/sandbox/limits/usage.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
	/* An allocation that makes the kernel kill a process is smaller than this. */
	ALLOCATION_MAX = 1024 * 1024
};

static uint64_t read_number(const struct cgroup *cgroup, enum controller controller,
                            const char *name, const char *key)
{
	const char *folder = cgroup->parts[controller].folder;
	uint64_t number;

	return folder && cgroup_file_number(folder, name, key, &number) ? number : 0;
}

static uint64_t read_memory(const struct cgroup *cgroup, const char *name, const char *key)
{
	return read_number(cgroup, CONTROLLER_MEMORY, name, key);
}

static uint64_t read_peak(const struct cgroup *cgroup)
{
	if (cgroup->is_v2)
		return read_memory(cgroup, "memory.peak", NULL);

	uint64_t with_swap = read_memory(cgroup, "memory.memsw.max_usage_in_bytes", NULL);
	return with_swap ? with_swap : read_memory(cgroup, "memory.max_usage_in_bytes", NULL);
}

struct usage usage_read(const struct cgroup *cgroup)
{
	return (struct usage){
		.peak_memory = read_peak(cgroup),
		.cpu_time = cgroup->is_v2
	                    ? read_number(cgroup, CONTROLLER_CPUACCT, "cpu.stat", "usage_usec")
	                    : read_number(cgroup, CONTROLLER_CPUACCT, "cpuacct.usage", NULL) / 1000,
		.refused_forks = read_number(cgroup, CONTROLLER_PIDS, "pids.events", "max"),
	};
}

int usage_open_alarm(const struct cgroup *cgroup, struct error *error)
{
	const char *folder = cgroup->parts[CONTROLLER_MEMORY].folder;
	SCOPED(memory_release)
	char *path = memory_format("%s/memory.%s", folder, cgroup->is_v2 ? "events" : "oom_control");
	SCOPED(fd_close) int file = open(path, O_RDONLY | O_CLOEXEC);

	if (file >= 0 && cgroup->is_v2)
		return fd_steal(&file);

	SCOPED(fd_close) int alarm = file < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (alarm < 0) {
		error_write_errno(error, "cannot watch %s", path);
		return -1;
	}
	SCOPED(memory_release) char *request = memory_format("%d %d", alarm, file);
	return cgroup_file_write(folder, "cgroup.event_control", request, error) ? fd_steal(&alarm)
	                                                                         : -1;
}

short usage_alarm_event(const struct cgroup *cgroup)
{
	return cgroup->is_v2 ? POLLPRI : POLLIN;
}

bool usage_exceeded_memory(const struct cgroup *cgroup, int alarm)
{
	uint64_t word;

	if (cgroup->is_v2) {
		(void)!pread(alarm, &word, sizeof word, 0);
		return read_memory(cgroup, "memory.events", "oom") > 0;
	}
	/* v1 signals before it counts the kill, and also when only an ancestor is out of memory. */
	return (eventfd_read(alarm, &word) == 0 ||
	        read_memory(cgroup, "memory.oom_control", "oom_kill") > 0) &&
	       read_peak(cgroup) + ALLOCATION_MAX >= read_memory(cgroup, "memory.limit_in_bytes", NULL);
}
