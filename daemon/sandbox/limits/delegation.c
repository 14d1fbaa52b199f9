#include "daemon/sandbox/limits/delegation.h"

#include "base/hash.h"
#include "base/os/clock.h"
#include "base/os/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* It is not looked up on PATH, where a sandbox may have put a program of that name. */
#define BUSCTL "/usr/bin/busctl"
#define SCOPE_PATIENCE (20 * SECOND)

static bool is_writable(const char *folder, struct arena *arena)
{
	return access(folder, W_OK) == 0 &&
	       access(arena_format(arena, "%s/cgroup.procs", folder), W_OK) == 0;
}

static bool is_root(const char *folder, struct arena *arena)
{
	return access(arena_format(arena, "%s/cgroup.type", folder), F_OK) < 0;
}

/* The parent of a unit is systemd's, which may take its controllers away at any time. */
static bool is_unit(const char *folder)
{
	return slice_ends_with(slice_of(folder), SLICE(".scope")) ||
	       slice_ends_with(slice_of(folder), SLICE(".service"));
}

/* See StartTransientUnit in org.freedesktop.systemd1(5). */
static bool request_scope(const char *unit, struct arena *arena)
{
	/* clang-format off */
	const char *const words[] = {
		BUSCTL, geteuid() == 0 ? "--system" : "--user", "call",
		"org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
		"StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail",
		"3",
		"PIDs", "au", "1", arena_format(arena, "%d", getpid()),
		"Delegate", "b", "true",
		"CollectMode", "s", "inactive-or-failed",
		"0", NULL,
	};
	/* clang-format on */
	pid_t pid;
	int status;

	return launch_command(words, -1, -1, &pid) &&
	       TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

/* systemd answers when it has queued the job, and moves the process a moment later. */
static const char *await_scope(const char *unit, struct arena *arena)
{
	for (int64_t end = clock_steady() + SCOPE_PATIENCE; clock_steady() < end; poll(NULL, 0, 1)) {
		SCOPED(arena_release) struct arena scratch = {0};
		struct slice own = slice_of(hierarchies_find(&scratch).of[CONTROLLER_MEMORY].own);

		if (slice_ends_with(own, slice_of(unit)))
			return arena_copy(arena, own).data;
	}
	return NULL;
}

static const char *enter_scope(struct arena *arena, struct error *error)
{
	uint64_t random;

	random_fill(&random, sizeof random);
	const char *unit = arena_format(arena, "keymoat-%016" PRIx64 ".scope", random);
	const char *scope = request_scope(unit, arena) ? await_scope(unit, arena) : NULL;
	if (!scope) {
		error_write(error,
		            "systemd gave this user no scope; install dbus-user-session and log in again, "
		            "or run `sudo loginctl enable-linger %u` and set XDG_RUNTIME_DIR=/run/user/%u",
		            geteuid(), geteuid());
		return NULL;
	}

	const char *leaf = arena_format(arena, "%s/run", scope);
	if (mkdir(leaf, 0755) < 0) {
		error_write_errno(error, "cannot make the cgroup %s", leaf);
		return NULL;
	}
	return cgroup_file_write(leaf, "cgroup.procs", "0", error) ? scope : NULL;
}

const char *delegation_find(const char *mount, const char *own, struct arena *arena,
                            struct error *error)
{
	bool has_systemd = access("/run/systemd/system", F_OK) == 0;
	const char *parent = arena_format(arena, "%.*s", (int)(strrchr(own, '/') - own), own);

	if (!has_systemd && is_root(own, arena) && is_writable(own, arena))
		return own;
	if (strcmp(own, mount) != 0 && !(has_systemd && is_unit(own)) && is_writable(parent, arena))
		return parent;
	if (has_systemd)
		return enter_scope(arena, error);
	error_write(error,
	            "this process is in %s, and not below a cgroup that is delegated to this user; as "
	            "root, make a cgroup, give it to the user with `chown -R`, and start keymoat in a "
	            "child of it",
	            own);
	return NULL;
}

bool delegation_enable(const char *folder, enum controller controller, struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	const char *name = controller_name(controller);
	struct slice rest = cgroup_file_read(folder, "cgroup.subtree_control", &arena), enabled;

	slice_cut(&rest, '\n', &enabled);
	if (slice_is_listed(slice_of(name), arena_copy(&arena, enabled).data))
		return true;
	/* The kernel would accept pids and cpu here, and turn the subtree into one for threads. */
	if (!is_root(folder, &arena) && cgroup_file_read(folder, "cgroup.procs", &arena).length)
		return error_set(error, "%s holds processes; move them into a child of it", folder);
	if (cgroup_file_write(folder, "cgroup.subtree_control", arena_format(&arena, "+%s", name),
	                      error))
		return true;
	if (errno == ENOENT)
		error_write(error,
		            "the controller %s is not delegated to %s; enable it in the cgroups above, "
		            "which under systemd takes `Delegate=cpu memory pids` in user@.service",
		            name, folder);
	return false;
}
