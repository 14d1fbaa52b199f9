#include "daemon/sandbox/limits/cgroup.h"

#include "base/hash.h"
#include "base/os/file.h"
#include "daemon/sandbox/limits/delegation.h"
#include "policy/sandboxes/resource.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
	CPU_PERIOD = 100000, /* microseconds; what the kernel gives a new cgroup */
	CREATE_ATTEMPTS = 5,
};

static void give_up(struct cgroup *cgroup, struct cgroup_part *part, const struct error *error)
{
	part->folder = NULL;
	part->failure = arena_format(&cgroup->arena, "%s", error->text);
}

static bool check_v1_parent(const char *own, struct error *error)
{
	return access(own, W_OK) == 0 ||
	       error_set(error,
	                 "this user cannot write %s, of cgroup v1; as root, make a cgroup there, give "
	                 "it to the user with `chown -R`, and start keymoat in it",
	                 own);
}

void cgroup_plan(struct cgroup *cgroup, const bool wanted[CONTROLLER_COUNT])
{
	struct arena *arena = &cgroup->arena;
	const struct hierarchies found = hierarchies_find(arena);
	const char *delegated = NULL;
	struct error undelegated, error;
	uint64_t random;

	random_fill(&random, sizeof random);
	cgroup->is_v2 = found.is_v2;
	if (found.is_v2 && found.of[0].own)
		delegated = delegation_find(found.of[0].mount, found.of[0].own, arena, &undelegated);
	for (enum controller each = 0; each < CONTROLLER_COUNT; each++) {
		struct cgroup_part *part = &cgroup->parts[each];

		if (!wanted[each])
			continue;
		part->mount = found.of[each].mount;
		part->parent = found.is_v2 ? delegated : found.of[each].own;
		if (!part->mount) {
			error_write(&error, "no cgroup with the controller %s is mounted; mount /sys/fs/cgroup",
			            controller_name(each));
			give_up(cgroup, part, &error);
		} else if (!part->parent) {
			give_up(cgroup, part, &undelegated);
		} else if (found.is_v2 ? each != CONTROLLER_CPUACCT &&
		                             !delegation_enable(part->parent, each, &error)
		                       : !check_v1_parent(part->parent, &error)) {
			give_up(cgroup, part, &error);
		} else {
			part->folder =
				arena_format(arena, "%s/" CGROUP_PREFIX "%016" PRIx64, part->parent, random);
			part->is_first = true;
		}
		for (const struct cgroup_part *other = cgroup->parts; other < part; other++)
			if (part->folder && other->folder && strcmp(part->folder, other->folder) == 0)
				part->is_first = false;
	}
}

/* Until the folder is locked, another run may take it for an abandoned one and remove it. */
static bool create_locked(struct cgroup_part *part)
{
	for (int i = 0; i < CREATE_ATTEMPTS && mkdir(part->folder, 0700) == 0; i++) {
		SCOPED(fd_close) int fd = open(part->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0 &&
		    access(part->folder, F_OK) == 0) {
			part->fd = fd_steal(&fd);
			return part->is_open = true;
		}
	}
	return false;
}

void cgroup_create(struct cgroup *cgroup)
{
	struct cgroup_part *const end = cgroup->parts + CONTROLLER_COUNT;
	struct error error;

	for (struct cgroup_part *part = cgroup->parts; part < end; part++) {
		const char *folder = part->folder;

		if (!folder || !part->is_first || create_locked(part))
			continue;
		error_write_errno(&error, "cannot make the cgroup %s", folder);
		for (struct cgroup_part *same = part; same < end; same++)
			if (same->folder && strcmp(same->folder, folder) == 0)
				give_up(cgroup, same, &error);
	}
}

static bool set(struct cgroup *cgroup, enum controller controller, const char *name, uint64_t value,
                struct error *error)
{
	const struct cgroup_part *part = &cgroup->parts[controller];

	if (!part->folder)
		return error_set(error, "%s", part->failure);
	return cgroup_file_write(part->folder, name, arena_format(&cgroup->arena, "%" PRIu64, value),
	                         error);
}

/* A kernel that does not count swap has no file for it, which matters only if there is swap. */
static bool limit_swap(struct cgroup *cgroup, const char *name, uint64_t value, struct error *error)
{
	struct sysinfo system;

	if (set(cgroup, CONTROLLER_MEMORY, name, value, error))
		return true;
	if (errno != ENOENT)
		return false;
	return (sysinfo(&system) == 0 && system.totalswap == 0) ||
	       error_set(error, "this kernel does not count a cgroup's swap; boot it with "
	                        "swapaccount=1, or turn swap off");
}

bool cgroup_limit_memory(struct cgroup *cgroup, uint64_t bytes, struct error *error)
{
	if (cgroup->is_v2)
		return set(cgroup, CONTROLLER_MEMORY, "memory.max", bytes, error) &&
		       set(cgroup, CONTROLLER_MEMORY, "memory.oom.group", 1, error) &&
		       limit_swap(cgroup, "memory.swap.max", 0, error);
	return set(cgroup, CONTROLLER_MEMORY, "memory.limit_in_bytes", bytes, error) &&
	       limit_swap(cgroup, "memory.memsw.limit_in_bytes", bytes, error);
}

bool cgroup_limit_processes(struct cgroup *cgroup, uint64_t count, struct error *error)
{
	return set(cgroup, CONTROLLER_PIDS, "pids.max", count, error);
}

bool cgroup_limit_cpus(struct cgroup *cgroup, uint64_t thousandths, struct error *error)
{
	uint64_t quota = thousandths * (CPU_PERIOD / RESOURCE_ONE_CPU);

	if (cgroup->is_v2)
		return set(cgroup, CONTROLLER_CPU, "cpu.max", quota, error);
	/* v1 refuses a quota above that of an ancestor, whose lower one then applies. */
	return set(cgroup, CONTROLLER_CPU, "cpu.cfs_quota_us", quota, error) ||
	       (cgroup->parts[CONTROLLER_CPU].folder && errno == EINVAL);
}

/*
 * Moving a process through cgroup.procs waits for an RCU grace period, often tens of milliseconds.
 * Starting it in a cgroup does not, and neither does a thread that moves itself through `tasks`.
 */
pid_t cgroup_fork(const struct cgroup *cgroup)
{
	const struct cgroup_part *const end = cgroup->parts + CONTROLLER_COUNT;
	struct error error;

	for (const struct cgroup_part *part = cgroup->parts; cgroup->is_v2 && part < end; part++)
		if (part->is_open) {
			struct clone_args arguments = {
				.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)part->fd};
			return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
		}

	pid_t pid = fork();
	for (const struct cgroup_part *part = cgroup->parts; pid == 0 && part < end; part++)
		if (part->is_open && !cgroup_file_write(part->folder, "tasks", "0", &error)) {
			notice("%s", error.text);
			_exit(EXIT_FAILURE);
		}
	return pid;
}

void cgroup_release(struct cgroup *cgroup)
{
	for (enum controller each = 0; each < CONTROLLER_COUNT; each++)
		if (cgroup->parts[each].is_open)
			fd_close(&cgroup->parts[each].fd);
	arena_release(&cgroup->arena);
	*cgroup = (struct cgroup){0};
}
