#include "daemon/cli/commands/run/tools/tool_layout.h"

#include <sys/stat.h>

#define EMPTY_FILE "/.keymoat/empty"

/* Such a file has the other sandbox's placeholders. An empty one, unlike a masked one, can be read.
 */
static void replace_with_empty(struct view *view, const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode)) {
		view_add(view, VIEW_TEXT, EMPTY_FILE, "");
		view_add(view, VIEW_REPLACED, path, EMPTY_FILE);
	} else {
		view_add(view, VIEW_HIDDEN, path, NULL);
	}
}

static void inherit_guards(struct view *view, const struct view *parent)
{
	const struct view_entry *entry;

	TABLE_EACH (entry, &parent->entries) {
		if (entry->kind == VIEW_REPLACED)
			replace_with_empty(view, entry->path);
		else if (entry->kind == VIEW_NAMED_READ)
			view_add(view, VIEW_FROZEN, entry->path, NULL);
		else if (entry->kind == VIEW_PINNED || entry->kind == VIEW_FROZEN ||
		         entry->kind == VIEW_FROZEN_LINK || entry->kind == VIEW_HIDDEN ||
		         entry->kind == VIEW_FORBIDDEN)
			view_add(view, entry->kind, entry->path, NULL);
	}
}

/* A draft promises that the project on the host does not change. */
static void make_project_read_only(struct view *view, const char *project)
{
	struct view_entry *entry;

	TABLE_EACH (entry, &view->entries)
		if (entry->kind == VIEW_NAMED_WRITE && view_is_within(entry->path, project))
			entry->kind = VIEW_NAMED_READ;
	view_guard(view, VIEW_FROZEN, project);
}

bool tool_layout_extend(struct layout *layout, const struct run *parent,
                        const struct tool_spec *tool, const char *program, struct error *error)
{
	struct view *view = &layout->view;
	const char *real = view_resolve(view, program).path;

	if (tool->project &&
	    !layout_add_named(layout, parent->work, tool->project == TOOL_PROJECT_WRITE, error))
		return false;
	if (real && !view_entry_shows_host(view_cover(view, real)))
		view_add(view, VIEW_SYSTEM, real, NULL);
	inherit_guards(view, &parent->layout.view);
	for (size_t i = 0; i < COUNT_OF(parent->layout.overlays); i++)
		if (parent->layout.overlays[i].lower)
			make_project_read_only(view, parent->layout.overlays[i].lower);
	return true;
}
