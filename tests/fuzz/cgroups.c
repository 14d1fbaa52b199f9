/*
 * Fuzzes the parsing of a process's cgroups and mounts, with a form feed between the two texts. A
 * cgroup that is found must lie at or below its mount.
 */
#include "daemon/sandbox/limits/hierarchy.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(struct slice input)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice cgroups;

	slice_cut(&input, '\f', &cgroups);
	const struct hierarchies found = hierarchies_parse(fuzz_copy(cgroups), input, &arena);
	for (enum controller each = 0; each < CONTROLLER_COUNT; each++) {
		struct slice own = slice_of(found.of[each].own);

		REQUIRE(!own.length || slice_starts_with(own, SLICE("/")));
		REQUIRE(slice_starts_with(own, slice_of(found.of[each].mount)));
	}
}
