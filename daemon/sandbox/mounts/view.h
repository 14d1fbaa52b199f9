/*
 * The files that a sandbox sees, as a set of entries that becomes bubblewrap's arguments. Every
 * path is free of links and the same inside as outside, so "lies below" is a matter of spelling.
 * The deepest entry above a file decides how it looks.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/table.h"

/* Of two entries for one path, the later kind wins. */
enum view_kind {
	VIEW_PINNED,  /* a folder that cannot be renamed, if it would be writable */
	VIEW_LINK,    /* to `source`, unless the host's own link shows */
	VIEW_SCRATCH, /* empty and writable */
	VIEW_SYSTEM,  /* read-only */
	VIEW_WORK,    /* writable */
	VIEW_FROZEN,  /* read-only, if it would be writable */
	VIEW_HIDDEN,  /* masked, if it would show */
	VIEW_NAMED_READ,
	VIEW_NAMED_WRITE,
	VIEW_OTHER_FILE,   /* `source`, read-only */
	VIEW_OTHER_FOLDER, /* `source`, writable */
	VIEW_TEXT,         /* a read-only file that holds `source` */
	VIEW_FORBIDDEN,    /* masked even if it was named */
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

/* `path` is free of links. Both strings are copied. */
void view_add(struct view *view, enum view_kind kind, const char *path, const char *source);

/* Adds the file that `path` leads to, if there is one, and pins the folders above it. */
void view_guard(struct view *view, enum view_kind kind, const char *path);

/* Where a path led. */
struct resolved_path {
	const char *path; /* free of links; NULL for a loop or a name that is too long */
	bool exists;
	bool via_writable_link; /* by way of a link that the sandbox can write */
};

/* Follows an absolute path, and adds the links on the way so that it also works inside. */
struct resolved_path view_resolve(struct view *view, const char *path);

/* The deepest entry at or above `path` that is a mount whatever else is added, or NULL. */
const struct view_entry *view_cover(const struct view *view, const char *path);

/* Each accepts NULL. */
bool view_entry_shows_host(const struct view_entry *entry);
bool view_entry_is_writable(const struct view_entry *entry);

/* Drops the entries that would change nothing, and lists the rest, parents first, then NULL. */
const struct view_entry **view_finish(struct view *view);

void view_release(struct view *view);

/* Whether `path` is `folder` or lies below it. */
bool view_is_within(const char *path, const char *folder);

const char *view_parent(struct view *view, const char *path);
