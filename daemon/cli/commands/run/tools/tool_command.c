#include "daemon/cli/commands/run/tools/tool_command.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct judged_path {
	struct resolved_path resolved;
	bool is_writable; /* the sandbox can change what the path names, or what is in it */
};

/* Resolves in a view of its own, so that the links that the path crosses stay out of the run's. */
static struct judged_path judge_path(struct run *run, const char *path)
{
	SCOPED(view_release) struct view crossed = {0};
	const struct view *view = &run->layout.view;
	struct resolved_path resolved = view_resolve(&crossed, path);
	const struct view_entry *link;

	TABLE_EACH (link, &crossed.entries)
		resolved.via_writable_link |= view_entry_is_writable(view_cover(view, link->path));
	resolved.path = arena_format(&run->arena, "%s", resolved.path ? resolved.path : "");
	return (struct judged_path){resolved,
	                            resolved.via_writable_link ||
	                                view_entry_is_writable(view_cover(view, resolved.path))};
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static const char *find_program(struct run *run, const char *name, struct error *error)
{
	if (name[0] == '/' && is_program(name))
		return name;
	if (name[0] == '/') {
		error_write(error, "%s is not a program", name);
		return NULL;
	}
	for (struct slice rest = slice_of(layout_trusted_path(&run->layout)), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);

		const char *path = arena_format(&run->arena, "%.*s/%s", SLICE_ARGS(folder), name);
		if (is_program(path))
			return path;
	}
	error_write(error, "there is no %s on PATH, outside the folders that the sandbox may write",
	            name);
	return NULL;
}

/* Any path may be a script, also after the = of an option. */
static bool check_word(struct run *run, const char *word, struct error *error)
{
	const char *value = word[0] == '/' ? NULL : strstr(word, "=/");
	const char *path = value ? value + 1 : word;

	return path[0] != '/' || !judge_path(run, path).is_writable ||
	       error_set(error,
	                 "the sandbox can write %s, and so could choose what the tool does. Install "
	                 "the tool elsewhere; name the project's data with " TOOL_PROJECT_WORD,
	                 path);
}

/* A tool starts while the sandbox runs, which must not put a link where the tool's path was. */
static bool pin_path(struct run *run, const struct setting *setting, struct error *error)
{
	struct resolved_path resolved = judge_path(run, setting->text).resolved;

	if (!resolved.exists)
		return error_set(error, "%s %s: %s", setting->label, setting->text, strerror(ENOENT));
	if (resolved.via_writable_link)
		return error_set(error, "%s %s leads through a link that the sandbox can replace",
		                 setting->label, setting->text);
	view_guard(&run->layout.view, VIEW_PINNED, resolved.path);
	return true;
}

static bool check_sandbox(struct run *run, const struct sandbox *sandbox, struct error *error)
{
	if (sandbox->tools.count)
		return error_set(error,
		                 "its sandbox %s has tools itself: give the tool a sandbox of its own",
		                 sandbox->name);
	for (size_t i = 0; i < sandbox->settings.count; i++) {
		const struct setting *setting = sandbox->settings.items[i];
		if ((setting->id == SETTING_RO || setting->id == SETTING_RW) &&
		    !pin_path(run, setting, error))
			return false;
	}
	return true;
}

const char **tool_command_prepare(struct run *run, const struct tool_spec *tool,
                                  struct error *error)
{
	const char **words = ARENA_NEW(&run->arena, const char *, tool->command.count + 1);

	if (!check_sandbox(run, tool->sandbox, error))
		return NULL;
	for (size_t i = 0; i < tool->command.count; i++) {
		const char *word = tool->command.words[i];
		struct slice rest = slice_of(word);

		if (i && slice_take_prefix(&rest, SLICE(TOOL_PROJECT_WORD))) {
			words[i] = arena_format(&run->arena, "%s%.*s", run->work, SLICE_ARGS(rest));
			continue;
		}
		words[i] = i ? word : find_program(run, word, error);
		if (!words[i] || !check_word(run, words[i], error))
			return NULL;
	}
	return words;
}
