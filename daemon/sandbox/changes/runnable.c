#include "daemon/sandbox/changes/runnable.h"

/*
 * Each path counts in any folder and in any letter case, and so does all that is below it. Build
 * files and source code are not listed: nearly every run changes some, and the user runs them
 * knowingly.
 */
static const struct {
	const char *tool, *paths;
} tools[] = {
	{"git",
     ".git/config .git/config.worktree .git/commondir .git/hooks .gitmodules .githooks .husky "
     ".pre-commit-config.yaml lefthook.yml lefthook.yaml .lefthook.yml lefthook-local.yml"},
	{"direnv", ".envrc"},
	{"mise", "mise.toml .mise.toml mise.local.toml .mise.local.toml .config/mise.toml "
             ".config/mise .mise/config.toml"},
	{"VS Code", ".vscode/tasks.json .vscode/settings.json .vscode/launch.json .vscode/mcp.json"},
	{"dev containers", ".devcontainer .devcontainer.json"},
	{"JetBrains IDEs", ".idea/runConfigurations .idea/workspace.xml .idea/watcherTasks.xml .run"},
	{"Zed", ".zed/settings.json .zed/tasks.json"},
	{"Vim", ".exrc .vimrc .nvimrc .nvim.lua .lazy.lua"},
	{"Emacs", ".dir-locals.el .dir-locals-2.el"},
	{"gdb", ".gdbinit"},
	{"MCP clients", ".mcp.json"},
	{"Claude Code", ".claude/settings.json .claude/settings.local.json .claude/hooks "
                    ".claude/commands .claude/agents .claude/skills"},
	{"Codex", ".codex/config.toml .codex/hooks.json .codex/rules"},
	{"Gemini CLI", ".gemini/settings.json .gemini/commands .gemini/extensions .gemini/.env"},
	{"opencode", "opencode.json opencode.jsonc .opencode"},
	{"Cursor", ".cursor/mcp.json .cursor/hooks.json .cursor/environment.json"},
	{"package managers", ".npmrc .yarnrc .yarnrc.yml .yarn/plugins .yarn/releases .pnpmfile.cjs "
                         "bunfig.toml .cargo/config .cargo/config.toml .mvn/extensions.xml"},
};

/* Whether `path` is `folder` or lies below it. */
static bool is_within(struct slice path, struct slice folder)
{
	return slice_equal_caseless(slice_head(path, folder.length), folder) &&
	       (path.length == folder.length || path.data[folder.length] == '/');
}

static const char *find_at_start(struct slice path, bool is_link)
{
	for (size_t i = 0; i < COUNT_OF(tools); i++) {
		for (struct slice rest = slice_of(tools[i].paths), listed; rest.length;) {
			slice_cut(&rest, ' ', &listed);
			if (is_within(path, listed) || (is_link && is_within(listed, path)))
				return tools[i].tool;
		}
	}
	return NULL;
}

/* Covers a .git file, which points elsewhere, and the folders of submodules and worktrees. */
static bool is_git_file(struct slice path)
{
	struct slice name;

	if (!is_within(path, SLICE(".git/modules")) && !is_within(path, SLICE(".git/worktrees")))
		return slice_equal_caseless(path, SLICE(".git"));
	while (slice_cut(&path, '/', &name))
		if (slice_is_listed(name, "hooks refs logs"))
			return slice_is_listed(name, "hooks");
	return slice_is_listed(name, "commondir config config.worktree hooks");
}

const char *runnable_find_tool(struct slice path, bool is_link)
{
	if (slice_ends_with(path, SLICE(".sample")))
		return NULL;
	for (struct slice folder; path.length; slice_cut(&path, '/', &folder)) {
		const char *tool = is_git_file(path) ? "git" : find_at_start(path, is_link);
		if (tool)
			return tool;
	}
	return NULL;
}
