#include "daemon/cli/commands/run/run_project.h"

#include "base/memory.h"
#include "daemon/sandbox/mounts/view.h"
#include "daemon/state/project_file.h"
#include "policy/file/input.h"
#include "policy/file/overlay.h"

#include <stdlib.h>

/* A sandbox can make a subfolder a project of its own, to which no trusted `deny` rule applies. */
static void note_outer_project(const struct project *inner, struct arena *arena)
{
	struct project outer = *inner;
	struct project_file trusted = {0};
	struct error ignored;

	for (const char *slash; !trusted.exists && (slash = strrchr(outer.root, '/')) != outer.root;) {
		outer.root = arena_copy(arena, slice_make(outer.root, (size_t)(slash - outer.root))).data;
		if (!project_file_read_trusted(&outer, arena, &trusted, &ignored))
			return;
	}
	if (trusted.exists)
		notice("%s is a project of its own, so %s is not used", inner->root,
		       project_file_path(&outer, arena));
}

bool run_project_add(const struct project *project, bool is_required, struct buffer *overlay,
                     struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	const char *path = project_file_path(project, &arena);
	struct project_file present, trusted;
	struct error unreadable;

	if (!project_file_read_trusted(project, &arena, &trusted, error))
		return false;

	bool is_readable = project_file_read(project, &arena, &present, &unreadable);
	bool is_missing = is_readable && !present.exists;
	if (!trusted.exists)
		note_outer_project(project, &arena);
	if (!trusted.exists && is_required)
		return is_missing
		           ? error_set(error, "--project: there is no %s", path)
		           : error_set(error, "%s is not trusted: review it with `keymoat trust`", path);
	if (!trusted.exists) {
		if (!is_missing)
			notice("%s is not trusted, so it is not used: review it with `keymoat trust`", path);
		return true;
	}
	/* The old copy stays in force, or a sandbox could drop its `deny` rules by editing the file. */
	if (!project_file_equal(present, trusted))
		notice("%s %s, so the copy that you trusted is used: review that with `keymoat trust`",
		       path, is_missing ? "is gone" : "has changed");
	overlay_add_project(overlay, path, trusted.text);
	return true;
}

bool run_project_check_paths(const struct project *project, const struct policy *policy,
                             struct error *error)
{
	struct word_list paths = policy->project_paths;

	for (size_t i = 0; i < paths.count; i++) {
		SCOPED(memory_release) char *real = realpath(paths.words[i], NULL);

		if (real && !view_is_within(real, project->root))
			return error_set(error,
			                 POLICY_PROJECT_FILE " names %s, which a link leads out of the project",
			                 paths.words[i]);
	}
	return true;
}
