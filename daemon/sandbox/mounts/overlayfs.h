/*
 * Mounts an overlay on a folder of the host, for one sandbox. The mount is made before bubblewrap
 * starts, so that every path that it binds from below that folder is the overlay's.
 */
#pragma once

#include "base/error.h"
#include "daemon/sandbox/mounts/view.h"

#include <sys/stat.h>

struct overlayfs {
	const char *lower; /* the host's folder, free of links; NULL for no overlay */
	const char *upper;
	const char *work; /* NULL for a mount that is read-only */
};

/* One file of an upper layer. */
struct overlayfs_file {
	struct stat status; /* zero if there is none */
	bool is_opaque;     /* a folder that hides the lower layer's */
	bool was_copied_up;
};

/* Whether this stands for a deleted file. */
bool overlayfs_is_whiteout(const struct stat *status);

/*
 * Reads a file's status without following a link. The sandbox may have taken away the owner's
 * right to read it, or to change a folder, and this gives that right back.
 */
MUST_USE bool overlayfs_examine(int folder, const char *name, struct overlayfs_file *file);

/* Opens the upper layer, and makes it if it is new. */
MUST_USE int overlayfs_open_upper(const struct overlayfs *overlay, struct error *error);

/*
 * Makes the folders, and drops the view's entries for the host's files that the upper layer has
 * deleted or replaced: bubblewrap would follow a link that an earlier sandbox left in their place.
 */
MUST_USE bool overlayfs_prepare(const struct overlayfs *overlay, struct view *view,
                                struct error *error);

/* Mounts the overlays, if there are any, in new user and mount namespaces for this process. */
MUST_USE bool overlayfs_enter(const struct overlayfs *overlays, size_t count, struct error *error);
