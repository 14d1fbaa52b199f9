#include "daemon/sandbox/limits/cleanup.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

/* A process that waits for a dead file server may never end. */
#define REMOVAL_PATIENCE (30 * SECOND)

static void kill_members(const char *folder)
{
	SCOPED(arena_release) struct arena arena = {0};
	uint64_t pid;

	for (struct slice rest = cgroup_file_read(folder, "cgroup.procs", &arena), line; rest.length;) {
		slice_cut(&rest, '\n', &line);
		if (number_parse(line, INT32_MAX, &pid) && pid > 0)
			kill((pid_t)pid, SIGKILL);
	}
}

void cleanup_remove(const struct cgroup *cgroup)
{
	int64_t end = clock_steady() + REMOVAL_PATIENCE;

	for (enum controller each = 0; each < CONTROLLER_COUNT; each++) {
		const char *folder = cgroup->parts[each].folder;

		while (folder && rmdir(folder) < 0 && errno == EBUSY && clock_steady() < end) {
			kill_members(folder);
			poll(NULL, 0, 2);
		}
	}
}

static bool is_of_a_run(struct slice name)
{
	uint64_t number;

	return slice_take_prefix(&name, SLICE(CGROUP_PREFIX)) && name.length == 2 * sizeof number &&
	       number_parse_hex(name, UINT64_MAX, &number);
}

static void remove_unlocked(const struct cgroup_part *part)
{
	DIR *entries = opendir(part->parent);

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (!is_of_a_run(slice_of(entry->d_name)) ||
		    strcmp(entry->d_name, basename(part->folder)) == 0)
			continue;

		SCOPED(fd_close) int fd = openat(dirfd(entries), entry->d_name, O_RDONLY | O_CLOEXEC);
		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
			unlinkat(dirfd(entries), entry->d_name, AT_REMOVEDIR);
	}
	closedir(entries);
}

void cleanup_abandoned(const struct cgroup *cgroup)
{
	for (enum controller each = 0; each < CONTROLLER_COUNT; each++)
		if (cgroup->parts[each].is_first && cgroup->parts[each].folder)
			remove_unlocked(&cgroup->parts[each]);
}
