/*
 * Walks a draft's files beside the host's files of the same paths. The sandbox chose every name,
 * type and mode in the draft, and may still be changing them. So nothing here follows a link, opens
 * a special file or recurses.
 */
#pragma once

#include "daemon/draft/draft.h"

#include <limits.h>
#include <sys/stat.h>

/* `draft apply` writes each file under this name, and then renames it. A walk leaves it out. */
#define LAYERS_TEMPORARY ".keymoat-apply"

/* A walk does not enter a folder with a longer path, since its entries might not fit PATH_MAX. */
#define LAYERS_FOLDER_PATH_MAX (PATH_MAX / 2)

/* Initialize it with LAYERS_NONE. */
struct layers {
	int host, draft; /* the root folders */
};

#define LAYERS_NONE ((struct layers){-1, -1})

/* One path that the draft has, or hides. A file that does not exist has a zero `stat`. */
struct layer_entry {
	const struct layer_entry *parent; /* NULL in the root */
	const char *path, *name;          /* the path is relative to the root */
	struct stat host, draft;
	bool hides_host;    /* the sandbox sees nothing that the host has below this path */
	bool was_copied_up; /* overlayfs copied the draft's file from one of the host's */
};

enum layers_step {
	LAYERS_ENTER, /* go on with what is below this path, if anything */
	LAYERS_SKIP,
	LAYERS_FAIL,
};

typedef enum layers_step layers_visitor(const struct layer_entry *entry, void *context,
                                        struct error *error);

MUST_USE bool layers_open(struct layers *layers, const struct draft *draft, struct error *error);
void layers_close(struct layers *layers);

/* Visits each folder before what it contains. The entries are allocated in `arena`. */
MUST_USE bool layers_walk(const struct layers *layers, struct arena *arena, layers_visitor *visit,
                          void *context, struct error *error);

/* Opens a path below a root, and fails if it crosses or names a link. "" is the root. */
MUST_USE int layers_open_path(int root, const char *path, int flags);

/* Opens the folder that contains the entry, with O_PATH. */
MUST_USE int layers_open_parent(int root, const struct layer_entry *entry);

/* Opens a regular file to read it. */
MUST_USE int layers_open_file(int root, const char *path);

/* Returns the target of a link, or NULL. */
const char *layers_read_link(int root, const char *path, struct arena *arena);

/* Whether a path exists, as anything but a whiteout. */
bool layers_has(int root, const char *path);
