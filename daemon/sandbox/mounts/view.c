#include "daemon/sandbox/mounts/view.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	LINKS_MAX = 40 /* as in the kernel */
};

/* The root is the empty slice. */
static struct slice parent_of(struct slice path)
{
	while (path.length && path.data[--path.length] != '/')
		continue;
	return path;
}

static const char *keep_path(struct view *view, struct slice path)
{
	return path.length ? arena_copy(&view->arena, path).data : "/";
}

const char *view_parent(struct view *view, const char *path)
{
	return keep_path(view, parent_of(slice_of(path)));
}

const char *view_join(struct view *view, const char *folder, const char *name)
{
	return arena_format(&view->arena, "%s/%s", folder, name);
}

bool view_is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return strncmp(path, folder, length) == 0 &&
	       (length == 1 || path[length] == '/' || path[length] == '\0');
}

void view_add(struct view *view, enum view_kind kind, const char *path, const char *source)
{
	const struct view_entry *existing = table_get(&view->entries, slice_of(path));

	if (existing && existing->kind >= kind)
		return;

	struct view_entry *entry = ARENA_NEW(&view->arena, struct view_entry, 1);
	*entry = (struct view_entry){kind, keep_path(view, slice_of(path)),
	                             source ? arena_copy(&view->arena, slice_of(source)).data : NULL};
	table_put(&view->entries, slice_of(entry->path), entry);
}

/* Without the pins, the sandbox could rename a parent and create its own file at the old path. */
static void pin_parents(struct view *view, const char *path)
{
	for (struct slice above = parent_of(slice_of(path)); above.length; above = parent_of(above))
		view_add(view, VIEW_PINNED, keep_path(view, above), NULL);
}

void view_guard(struct view *view, enum view_kind kind, const char *path)
{
	SCOPED(memory_release) char *real = realpath(path, NULL);

	if (!real)
		return;
	view_add(view, kind, real, NULL);
	pin_parents(view, real);
}

void view_pin_shown(struct view *view)
{
	const char **paths = ARENA_NEW(&view->arena, const char *, view->entries.count + 1);
	const struct view_entry *entry;
	size_t count = 0;

	TABLE_EACH (entry, &view->entries)
		if (view_entry_shows_host(entry))
			paths[count++] = entry->path;
	while (count--)
		pin_parents(view, paths[count]);
}

void view_freeze_links(struct view *view, const char *path)
{
	SCOPED(view_release) struct view crossed = {0};
	const struct view_entry *link;

	view_resolve(&crossed, path);
	TABLE_EACH (link, &crossed.entries) {
		if (view_entry_is_writable(view_cover(view, link->path))) {
			view_add(view, VIEW_FROZEN_LINK, link->path, NULL);
			pin_parents(view, link->path);
		}
	}
}

struct resolved_path view_resolve(struct view *view, const char *path)
{
	struct resolved_path resolved = {0};
	char storage[PATH_MAX], target[PATH_MAX];
	struct buffer done = buffer_fixed(storage, sizeof storage);
	unsigned links = 0;

	for (struct slice rest = slice_of(path), name; rest.length;) {
		slice_cut(&rest, '/', &name);
		if (slice_equal(name, SLICE("..")))
			buffer_truncate(&done, parent_of(buffer_slice(&done)).length);
		if (!name.length || slice_equal(name, SLICE(".")) || slice_equal(name, SLICE("..")))
			continue;
		buffer_format(&done, "/%.*s", SLICE_ARGS(name));

		const char *here = buffer_text(&done);
		ssize_t length = readlink(here, target, sizeof target - 1);
		if (done.overflowed || (length > 0 && ++links > LINKS_MAX))
			return resolved;
		if (length <= 0)
			continue;
		target[length] = '\0';
		resolved.via_writable_link |= view_entry_is_writable(view_cover(view, here));
		view_add(view, VIEW_LINK, here, target);
		rest = slice_of(arena_format(&view->arena, "%s/%.*s", target, SLICE_ARGS(rest)));
		buffer_truncate(&done, target[0] == '/' ? 0 : parent_of(buffer_slice(&done)).length);
	}
	resolved.path = keep_path(view, buffer_slice(&done));
	resolved.exists = access(resolved.path, F_OK) == 0;
	return resolved;
}

bool view_entry_is_writable(const struct view_entry *entry)
{
	return entry && (entry->kind == VIEW_WORK || entry->kind == VIEW_NAMED_WRITE);
}

bool view_entry_shows_host(const struct view_entry *entry)
{
	return view_entry_is_writable(entry) ||
	       (entry && (entry->kind == VIEW_SYSTEM || entry->kind == VIEW_FROZEN ||
	                  entry->kind == VIEW_NAMED_READ));
}

/* A sandbox's link can have any path frozen, which must not make it count as visible. */
static const struct view_entry *find_cover(const struct view *view, struct slice path)
{
	const struct view_entry *frozen = NULL;

	for (; path.length; path = parent_of(path)) {
		const struct view_entry *entry = table_get(&view->entries, path);
		if (entry && entry->kind == VIEW_FROZEN)
			frozen = frozen ? frozen : entry;
		else if (entry && entry->kind != VIEW_PINNED && entry->kind != VIEW_LINK &&
		         entry->kind != VIEW_FROZEN_LINK)
			return frozen && view_entry_shows_host(entry) ? frozen : entry;
	}
	return NULL;
}

const struct view_entry *view_cover(const struct view *view, const char *path)
{
	return find_cover(view, slice_of(path));
}

static bool is_needed(const struct view_entry *entry, const struct view_entry *cover)
{
	switch (entry->kind) {
	case VIEW_PINNED:
	case VIEW_FROZEN_LINK:
	case VIEW_FROZEN:
		return view_entry_is_writable(cover);
	case VIEW_LINK:
	case VIEW_SCRATCH:
		return !view_entry_shows_host(cover);
	case VIEW_HIDDEN:
	case VIEW_REPLACED:
	case VIEW_FORBIDDEN:
		return view_entry_shows_host(cover);
	default:
		return true;
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(const struct view_entry *const *)a)->path,
	              (*(const struct view_entry *const *)b)->path);
}

const struct view_entry **view_finish(struct view *view)
{
	const struct view_entry *entry,
		**list = ARENA_NEW(&view->arena, const struct view_entry *, view->entries.count + 1);
	size_t count = 0, kept = 0;

	TABLE_EACH (entry, &view->entries)
		list[count++] = entry;
	qsort(list, count, sizeof(struct view_entry *), compare_paths);
	for (size_t i = 0; i < count; i++) {
		struct slice path = slice_of(list[i]->path);
		if (is_needed(list[i], find_cover(view, parent_of(path))))
			list[kept++] = list[i];
		else
			table_remove(&view->entries, path);
	}
	list[kept] = NULL;
	return list;
}

void view_release(struct view *view)
{
	table_release(&view->entries);
	arena_release(&view->arena);
}
