#include "daemon/draft/layers.h"

#include "base/os/file.h"
#include "base/os/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct walk {
	const struct layers *layers;
	struct arena *arena;
	layers_visitor *visit;
	void *context;
	struct buffer queue; /* pointers to the entries of the folders that are still to be read */
};

/* A folder of the walk. Each descriptor is -1 if that layer has no folder there. */
struct folder {
	const struct layer_entry *entry; /* NULL for the root */
	int host, draft;
};

bool layers_open(struct layers *layers, const struct draft *draft, struct error *error)
{
	layers->host = open(draft->files.lower, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (layers->host < 0)
		return error_set_errno(error, "cannot open %s", draft->files.lower);
	layers->draft = overlayfs_open_upper(&draft->files, error);
	return layers->draft >= 0;
}

void layers_close(struct layers *layers)
{
	fd_close(&layers->host);
	fd_close(&layers->draft);
}

int layers_open_path(int root, const char *path, int flags)
{
	return tree_open(root, *path ? path : ".", flags);
}

int layers_open_parent(int root, const struct layer_entry *entry)
{
	return layers_open_path(root, entry->parent ? entry->parent->path : "", O_PATH | O_DIRECTORY);
}

int layers_open_file(int root, const char *path)
{
	SCOPED(fd_close) int fd = layers_open_path(root, path, O_RDONLY | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	errno = EINVAL;
	return S_ISREG(status.st_mode) ? fd_steal(&fd) : -1;
}

const char *layers_read_link(int root, const char *path, struct arena *arena)
{
	SCOPED(fd_close) int link = layers_open_path(root, path, O_PATH | O_NOFOLLOW);
	char target[PATH_MAX];
	ssize_t length = link < 0 ? -1 : readlinkat(link, "", target, sizeof target);

	return length < 0 ? NULL : arena_copy(arena, slice_make(target, (size_t)length)).data;
}

bool layers_has(int root, const char *path)
{
	SCOPED(fd_close) int fd = layers_open_path(root, path, O_PATH | O_NOFOLLOW);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && !overlayfs_is_whiteout(&status);
}

static bool read_entry(const struct folder *folder, struct layer_entry *entry)
{
	struct overlayfs_file upper = {0};

	if (folder->host >= 0 &&
	    fstatat(folder->host, entry->name, &entry->host, AT_SYMLINK_NOFOLLOW) < 0 &&
	    errno != ENOENT)
		return false;
	if (folder->draft >= 0 && !overlayfs_examine(folder->draft, entry->name, &upper))
		return false;
	if (!overlayfs_is_whiteout(&upper.status))
		entry->draft = upper.status;
	entry->was_copied_up = upper.was_copied_up;
	entry->hides_host = upper.is_opaque || !S_ISDIR(entry->draft.st_mode) ||
	                    (folder->entry && folder->entry->hides_host);
	return true;
}

static bool visit_name(struct walk *walk, const struct folder *folder, const char *name,
                       struct error *error)
{
	struct layer_entry *entry = ARENA_NEW(walk->arena, struct layer_entry, 1);

	entry->parent = folder->entry;
	entry->path = folder->entry ? arena_format(walk->arena, "%s/%s", folder->entry->path, name)
	                            : arena_copy(walk->arena, slice_of(name)).data;
	entry->name = basename(entry->path);
	if (!read_entry(folder, entry))
		return error_set_errno(error, "cannot read %s", entry->path);

	enum layers_step step = walk->visit(entry, walk->context, error);
	if (step == LAYERS_ENTER && strlen(entry->path) <= LAYERS_FOLDER_PATH_MAX &&
	    (S_ISDIR(entry->host.st_mode) || S_ISDIR(entry->draft.st_mode)))
		buffer_add(&walk->queue, slice_make(&entry, sizeof(struct layer_entry *)));
	return step != LAYERS_FAIL;
}

static void close_listing(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}

/* Visits the names in `listed`, but for those that `except` has too. Either may be -1. */
static bool visit_names(struct walk *walk, const struct folder *folder, int listed, int except,
                        struct error *error)
{
	const char *path = folder->entry ? folder->entry->path : ".";

	if (listed < 0)
		return true;

	SCOPED(close_listing) DIR *listing = tree_list(listed);
	if (!listing)
		return error_set_errno(error, "cannot list %s", path);
	for (const struct dirent *item; (errno = 0, item = readdir(listing));) {
		if (slice_is_listed(slice_of(item->d_name), ". .. " LAYERS_TEMPORARY) ||
		    (except >= 0 && faccessat(except, item->d_name, F_OK, AT_SYMLINK_NOFOLLOW) == 0))
			continue;
		if (!visit_name(walk, folder, item->d_name, error))
			return false;
	}
	return errno == 0 || error_set_errno(error, "cannot list %s", path);
}

static bool open_folder(int root, const struct layer_entry *entry, bool exists, int *fd)
{
	*fd = exists ? layers_open_path(root, entry ? entry->path : "", O_PATH | O_DIRECTORY) : -1;
	return !exists || *fd >= 0 || errno == ENOENT;
}

static bool visit_folder(struct walk *walk, const struct layer_entry *entry, struct error *error)
{
	SCOPED(layers_close) struct layers opened = LAYERS_NONE;

	if (!open_folder(walk->layers->host, entry, !entry || S_ISDIR(entry->host.st_mode),
	                 &opened.host) ||
	    !open_folder(walk->layers->draft, entry, !entry || S_ISDIR(entry->draft.st_mode),
	                 &opened.draft))
		return error_set_errno(error, "cannot open %s", entry ? entry->path : ".");

	const struct folder folder = {entry, opened.host, opened.draft};
	return visit_names(walk, &folder, folder.draft, -1, error) &&
	       (!entry || !entry->hides_host ||
	        visit_names(walk, &folder, folder.host, folder.draft, error));
}

bool layers_walk(const struct layers *layers, struct arena *arena, layers_visitor *visit,
                 void *context, struct error *error)
{
	struct walk walk = {layers, arena, visit, context, buffer_growing(SIZE_MAX / 2)};
	bool is_read = visit_folder(&walk, NULL, error);

	while (is_read && buffer_length(&walk.queue)) {
		const struct layer_entry *entry = NULL;

		slice_copy(&entry, slice_head(buffer_slice(&walk.queue), sizeof(struct layer_entry *)));
		buffer_consume(&walk.queue, sizeof(struct layer_entry *));
		is_read = visit_folder(&walk, entry, error);
	}
	buffer_release(&walk.queue);
	return is_read;
}
