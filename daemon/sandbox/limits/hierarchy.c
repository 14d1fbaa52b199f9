#include "daemon/sandbox/limits/hierarchy.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "daemon/sandbox/mounts/mountinfo.h"
#include "daemon/sandbox/mounts/view.h"

#include <fcntl.h>

const char *controller_name(enum controller controller)
{
	static const char *const names[CONTROLLER_COUNT] = {"memory", "pids", "cpu", "cpuacct"};

	return names[controller];
}

static bool has_controller(struct slice list, enum controller controller)
{
	for (struct slice name; list.length;) {
		slice_cut(&list, ',', &name);
		if (slice_equal(name, slice_of(controller_name(controller))))
			return true;
	}
	return false;
}

/* A line is ID:CONTROLLERS:PATH, and that of v2 has no controllers. Returns whether v2 has ours. */
static bool parse_paths(struct slice cgroups, const char **paths, struct arena *arena)
{
	const char *unified = NULL;
	bool is_v2 = true;

	for (struct slice line, id, list; cgroups.length;) {
		slice_cut(&cgroups, '\n', &line);
		if (!slice_cut(&line, ':', &id) || !slice_cut(&line, ':', &list))
			continue;

		const char *path = arena_copy(arena, line).data;
		if (!list.length)
			unified = path;
		for (enum controller each = 0; each < CONTROLLER_COUNT; each++)
			if (has_controller(list, each)) {
				paths[each] = path;
				is_v2 = false;
			}
	}
	for (enum controller each = 0; is_v2 && each < CONTROLLER_COUNT; each++)
		paths[each] = unified;
	return is_v2;
}

/* Returns NULL if the mount does not show that cgroup. A path outside our namespace has "..". */
static const char *folder_in(const struct mount_line *mount, const char *path, struct arena *arena)
{
	if (!path || path[0] != '/' || mount->root[0] != '/' || view_is_within(path, "/..") ||
	    !view_is_within(path, mount->root))
		return NULL;
	if (strcmp(path, mount->root) == 0)
		return mount->path;
	return arena_format(arena, "%s%s", mount->path,
	                    mount->root[1] ? path + strlen(mount->root) : path);
}

struct hierarchies hierarchies_parse(struct slice cgroups, struct slice mounts, struct arena *arena)
{
	const char *paths[CONTROLLER_COUNT] = {0};
	struct hierarchies found = {.is_v2 = parse_paths(cgroups, paths, arena)};

	for (struct mount_line mount; mountinfo_next(&mounts, arena, &mount);) {
		if (!slice_equal(mount.type, slice_of(found.is_v2 ? "cgroup2" : "cgroup")))
			continue;
		for (enum controller each = 0; each < CONTROLLER_COUNT; each++) {
			const char *own = folder_in(&mount, paths[each], arena);

			/* The first mount is the system's, unless a later one covers it. */
			if (own && (found.is_v2 || has_controller(mount.options, each)) &&
			    (!found.of[each].own || strcmp(found.of[each].mount, mount.path) == 0)) {
				found.of[each].mount = mount.path;
				found.of[each].own = own;
			}
		}
	}
	return found;
}

struct hierarchies hierarchies_find(struct arena *arena)
{
	return hierarchies_parse(cgroup_file_read("/proc/self", "cgroup", arena),
	                         cgroup_file_read("/proc/self", "mountinfo", arena), arena);
}

struct slice cgroup_file_read(const char *folder, const char *name, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	struct error unreadable;

	if (!file_read(arena_format(arena, "%s/%s", folder, name), &text, &unreadable))
		return (struct slice){0};
	return arena_copy(arena, buffer_slice(&text));
}

bool cgroup_file_number(const char *folder, const char *name, const char *key, uint64_t *number)
{
	SCOPED(arena_release) struct arena arena = {0};

	for (struct slice rest = cgroup_file_read(folder, name, &arena), line, word; rest.length;) {
		slice_cut(&rest, '\n', &line);
		slice_cut(&line, ' ', &word);
		if (!key || slice_equal(word, slice_of(key)))
			return number_parse(key ? line : word, UINT64_MAX, number);
	}
	return false;
}

bool cgroup_file_write(const char *folder, const char *name, const char *text, struct error *error)
{
	SCOPED(memory_release) char *path = memory_format("%s/%s", folder, name);
	SCOPED(fd_close) int fd = open(path, O_WRONLY | O_CLOEXEC);

	return (fd >= 0 && file_write_all(fd, slice_of(text))) ||
	       error_set_errno(error, "cannot write %s to %s", text, path);
}
