#include "daemon/cli/commands/agent/agent_copy.h"

void agent_copy_note(struct agent_copy *copy, const char *item)
{
	table_put(&copy->copied, slice_of(item), copy);
}

const char *agent_copy_resolve(struct agent_copy *copy, const char *path)
{
	struct view *view = &copy->run->layout.view;
	struct resolved_path resolved = path ? view_resolve(view, path) : (struct resolved_path){0};

	if (!resolved.exists)
		return NULL;

	const struct view_entry *cover = view_cover(view, resolved.path);
	if (resolved.via_writable_link) {
		notice("%s is not copied: it goes through a link that the sandbox can change", path);
		return NULL;
	}
	if (view_is_within(resolved.path, "/proc") ||
	    (cover && (cover->kind == VIEW_HIDDEN || cover->kind == VIEW_FORBIDDEN))) {
		notice("%s is not copied: it leads to a path that is hidden from the sandbox", path);
		return NULL;
	}
	if (cover && cover->kind == VIEW_WORK)
		agent_copy_guard(copy, VIEW_FROZEN, resolved.path);
	return resolved.path;
}

void agent_copy_guard(struct agent_copy *copy, enum view_kind kind, const char *path)
{
	view_add(&copy->guards, kind, path, NULL);
}
