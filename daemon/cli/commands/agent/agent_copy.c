#include "daemon/cli/commands/agent/agent_copy.h"
#include "daemon/state/writable_paths.h"

void agent_copy_note(struct agent_copy *copy, const char *item)
{
	table_put(&copy->copied, slice_of(item), copy);
}

/* Returns a link that an earlier sandbox could have made, to what it could not write; or NULL. */
static const char *find_planted_link(struct run *run, const char *path)
{
	SCOPED(view_release) struct view links = {0};
	const char *real = view_resolve(&links, path).path;
	const struct view_entry *link;

	TABLE_EACH (link, &links.entries) {
		const char *folder = writable_paths_find(run->state, link->path, &links.arena);
		if (folder && !(real && view_is_within(real, folder)))
			return arena_format(&run->arena, "%s", link->path);
	}
	return NULL;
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
	    (cover && (cover->kind == VIEW_HIDDEN || cover->kind == VIEW_REPLACED ||
	               cover->kind == VIEW_FORBIDDEN))) {
		notice("%s is not copied: it leads to a path that is hidden from the sandbox", path);
		return NULL;
	}

	const char *link = view_entry_shows_host(cover) ? NULL : find_planted_link(copy->run, path);
	if (link) {
		notice("%s is not copied: an earlier sandbox could have made the link %s; if it is yours, "
		       "add --ro %s",
		       path, link, resolved.path);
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
