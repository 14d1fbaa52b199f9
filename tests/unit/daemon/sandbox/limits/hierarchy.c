#include "daemon/sandbox/limits/hierarchy.h"

#include "tests/unit/unit.h"

#define V2(root, path) "30 20 0:26 " root " " path " rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1(root, path, names) "31 20 0:27 " root " " path " rw - cgroup cgroup rw," names "\n"

static const struct {
	const char *cgroups, *mounts;
	bool is_v2;
	const char *cpu;
} systems[] = {
	{"0::/a/b.scope\n", V2("/", "/cg"), true, "/cg/a/b.scope"},
	{"0::/\n", V2("/", "/cg"), true, "/cg"},
	{"1:name=systemd:/x\n0::/a:b\n", V2("/", "/cg"), true, "/cg/a:b"},
	{"0::/a\\x2db/c\n", V2("/a\\134x2db", "/c\\040g"), true, "/c g/c"},
	{"0::/a\n", V2("/", "/cg") V2("/", "/chroot/cg"), true, "/cg/a"},
	{"0::/a/b\n", V2("/", "/cg") V2("/a", "/cg"), true, "/cg/b"},
	{"0::/\n", V2("/../..", "/cg") V2("/", "/cg"), true, "/cg"},
	{"0::/ab\n", V2("/a", "/cg"), true, NULL},
	{"0::/../a\n", V2("/", "/cg"), true, NULL},
	{"0::/a\n", "", true, NULL},
	{"", V2("/", "/cg"), true, NULL},
	{"2:cpuset:/s\n1:cpu,cpuacct:/a\n0::/u\n",
     V2("/", "/cg/unified") V1("/", "/cg/cpuset", "cpuset") V1("/", "/cg/both", "cpu,cpuacct"),
     false, "/cg/both/a"},
	{"1:cpu:/docker/1\n", V1("/docker/1", "/cg/cpu", "cpu"), false, "/cg/cpu"},
	{"1:memory:/a\n0::/u\n", V2("/", "/cg/unified") V1("/", "/cg/memory", "memory"), false, NULL},
};

START_TEST(our_cgroup_is_found)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct hierarchies found =
		hierarchies_parse(slice_of(systems[_i].cgroups), slice_of(systems[_i].mounts), &arena);

	ck_assert(found.is_v2 == systems[_i].is_v2);
	ck_assert_pstr_eq(found.of[CONTROLLER_CPU].own, systems[_i].cpu);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, our_cgroup_is_found, systems);
}
