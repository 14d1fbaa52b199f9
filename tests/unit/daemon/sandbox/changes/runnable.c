#include "daemon/sandbox/changes/runnable.h"
#include "tests/unit/unit.h"

static const struct {
	const char *path, *tool;
	bool is_link;
} paths[] = {
	{".envrc", "direnv", false},
	{"a/b/.ENVRC", "direnv", false},
	{"my.envrc", NULL, false},
	{".envrc.example", NULL, false},
	{".vscode/tasks.json", "VS Code", false},
	{".vscode/extensions.json", NULL, false},
	{".vscode", NULL, false},
	{".vscode", "VS Code", true},
	{".vs", NULL, true},
	{".claude/hooks/a/b.sh", "Claude Code", false},
	{"a/.git", "git", false},
	{".git/index", NULL, false},
	{".git/hooks/pre-push", "git", false},
	{".git/hooks/pre-push.sample", NULL, false},
	{".git/modules/a/b/config", "git", false},
	{".git/modules/a/hooks/pre-push", "git", false},
	{".git/modules/a/refs/heads/config", NULL, false},
	{"src/config", NULL, false},
	{"", NULL, true},
};

START_TEST(a_path_is_classified)
{
	ck_assert_pstr_eq(runnable_find_tool(slice_of(paths[_i].path), paths[_i].is_link),
	                  paths[_i].tool);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_path_is_classified, paths);
}
