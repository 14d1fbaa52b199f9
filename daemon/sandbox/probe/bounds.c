#include "daemon/sandbox/probe/bounds.h"

#include "daemon/sandbox/limits/limiter.h"

#include <inttypes.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* v1 writes "no limit" as a number near INT64_MAX. */
#define UNLIMITED (UINT64_C(1) << 62)

struct level {
	const char *folder;
	bool is_v2;
	struct arena *arena;
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t read_limit(const struct level *level, const char *name)
{
	uint64_t number;

	if (!cgroup_file_number(level->folder, name, NULL, &number) ||
	    access(arena_format(level->arena, "%s/%s", level->folder, name), W_OK) == 0)
		return UNLIMITED;
	return least(number, UNLIMITED);
}

/* Includes the swap that the cgroup may use. */
static uint64_t read_memory(const struct level *level)
{
	struct sysinfo system;
	uint64_t swap = sysinfo(&system) == 0 ? system.totalswap * system.mem_unit : UNLIMITED;

	if (level->is_v2)
		return read_limit(level, "memory.max") + least(swap, read_limit(level, "memory.swap.max"));
	return least(read_limit(level, "memory.limit_in_bytes") + swap,
	             read_limit(level, "memory.memsw.limit_in_bytes"));
}

static uint64_t read_processes(const struct level *level)
{
	return read_limit(level, "pids.max");
}

/* In v2, cpu.max holds the quota and then the period. */
static uint64_t read_cpus(const struct level *level)
{
	const char *name = level->is_v2 ? "cpu.max" : "cpu.cfs_quota_us";
	uint64_t quota = read_limit(level, name), period;
	bool has_period =
		level->is_v2 ? cgroup_file_number(level->folder, name,
	                                      arena_format(level->arena, "%" PRIu64, quota), &period)
					 : cgroup_file_number(level->folder, "cpu.cfs_period_us", NULL, &period);

	return quota < UNLIMITED && has_period && period ? quota * RESOURCE_ONE_CPU / period
	                                                 : UNLIMITED;
}

/* Returns the lowest limit of our cgroup and of those above it that are in sight. */
static uint64_t find_in_cgroups(enum controller controller,
                                uint64_t (*read_level)(const struct level *level))
{
	SCOPED(arena_release) struct arena arena = {0};
	const struct hierarchies found = hierarchies_find(&arena);
	struct level level = {found.of[controller].own, found.is_v2, &arena};
	uint64_t lowest = UNLIMITED;

	while (level.folder) {
		int parent_length = (int)(strrchr(level.folder, '/') - level.folder);

		lowest = least(lowest, read_level(&level));
		if (strcmp(level.folder, found.of[controller].mount) == 0)
			break;
		level.folder = arena_format(&arena, "%.*s", parent_length, level.folder);
	}
	return lowest < UNLIMITED ? lowest : 0;
}

uint64_t bounds_find(enum resource resource)
{
	struct statvfs tmp;
	uint64_t timeout;

	switch (resource) {
	case RESOURCE_MEMORY:
		return find_in_cgroups(CONTROLLER_MEMORY, read_memory);
	case RESOURCE_PROCESSES:
		return find_in_cgroups(CONTROLLER_PIDS, read_processes);
	case RESOURCE_CPUS:
		return find_in_cgroups(CONTROLLER_CPU, read_cpus);
	case RESOURCE_TMP:
		return statvfs("/tmp", &tmp) == 0 ? (uint64_t)tmp.f_blocks * tmp.f_frsize : 0;
	default:
		return cgroup_file_number("", LIMITER_TIMEOUT_FILE, NULL, &timeout) ? timeout : 0;
	}
}
