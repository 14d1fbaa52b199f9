/*
 * The set of files that a sandbox sees, from which bubblewrap's arguments are made.
 *
 * Paths contain no symbolic links and are the same inside and outside the sandbox, so comparing
 * strings shows whether one is below another. The deepest entry above a file decides how the
 * sandbox sees it.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/table.h"

/* If two entries have the same path, the kind that is listed later wins. */
enum view_kind {
	VIEW_PINNED,      /* a folder that must not be renamed; needed only where writable */
	VIEW_LINK,        /* a link to `source`; needed only where the host's is not visible */
	VIEW_FROZEN_LINK, /* a link in a writable folder, which must not be replaced */
	VIEW_SCRATCH,     /* empty and writable */
	VIEW_SYSTEM,      /* read-only */
	VIEW_WORK,        /* writable */
	VIEW_FROZEN,      /* read-only; needed only where writable */
	VIEW_HIDDEN,      /* masked; needed only where visible */
	VIEW_REPLACED,    /* masked, and then covered with `source`, which is a path inside and may be a
	                     link */
	VIEW_NAMED_READ,
	VIEW_NAMED_WRITE,
	VIEW_OTHER_FILE,   /* `source`, read-only */
	VIEW_OTHER_FOLDER, /* `source`, writable */
	VIEW_TEXT,         /* a read-only file that holds `source` */
	VIEW_FORBIDDEN,    /* masked even if --ro or --rw names it */
};

struct view_entry {
	enum view_kind kind;
	const char *path, *source;
};

/* The zero view is empty and ready. */
struct view {
	struct arena arena; /* owns every entry and each string that these functions return */
	struct table entries;
};

/* `path` must contain no symbolic links. Both strings are copied. */
void view_add(struct view *view, enum view_kind kind, const char *path, const char *source);

/* Adds the file that `path` resolves to, if it exists, and pins the folders above it. */
void view_guard(struct view *view, enum view_kind kind, const char *path);

/* Pins the folders above each entry that shows the host's files, so that it keeps its path. */
void view_pin_shown(struct view *view);

/* Protects each link that `path` crosses and that the sandbox could replace. */
void view_freeze_links(struct view *view, const char *path);

/* The result of view_resolve(). */
struct resolved_path {
	const char *path; /* free of links; NULL for a loop or a name that is too long */
	bool exists;
	bool via_writable_link; /* the path crossed a link that the sandbox can replace */
};

/* Resolves an absolute path, and adds each link that it crosses, so that the path works inside. */
struct resolved_path view_resolve(struct view *view, const char *path);

/*
 * Returns the deepest entry at or above `path` that is neither a pin nor a link, or NULL. A frozen
 * entry counts only in a visible folder.
 */
const struct view_entry *view_cover(const struct view *view, const char *path);

/* Both return false for NULL. */
bool view_entry_shows_host(const struct view_entry *entry);
bool view_entry_is_writable(const struct view_entry *entry);

/* Drops the entries that would change nothing. Returns the rest, parents first, ended by NULL. */
const struct view_entry **view_finish(struct view *view);

void view_release(struct view *view);

/* Whether `path` is `folder` or lies below it. */
bool view_is_within(const char *path, const char *folder);

const char *view_parent(struct view *view, const char *path);
const char *view_join(struct view *view, const char *folder, const char *name);
