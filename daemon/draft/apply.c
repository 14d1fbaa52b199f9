#include "daemon/draft/apply.h"

#include "base/os/file.h"
#include "base/os/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
	COPY_STEP = 1024 * 1024 * 1024
};

static bool is_applied(const struct change *change)
{
	return change->is_chosen && !change->left_out;
}

static bool read_status(int folder, const char *name, struct stat *status)
{
	*status = (struct stat){0};
	return fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) == 0 || errno == ENOENT;
}

/* The user may have saved the file since the changes were found. */
static bool check_unchanged(int folder, const struct layer_entry *entry,
                            const struct stat *expected, struct error *error)
{
	struct stat now;

	if (!read_status(folder, entry->name, &now))
		return error_set_errno(error, "cannot read %s", entry->path);
	return (now.st_ino == expected->st_ino &&
	        (S_ISDIR(now.st_mode) ||
	         (now.st_size == expected->st_size && now.st_mtim.tv_sec == expected->st_mtim.tv_sec &&
	          now.st_mtim.tv_nsec == expected->st_mtim.tv_nsec))) ||
	       error_set(error, "%s has just changed on the host", entry->path);
}

/* A rename replaces any file or link, but not a folder, and a folder replaces nothing. */
static bool needs_removal(const struct layer_entry *entry)
{
	return entry->host.st_mode &&
	       (!entry->draft.st_mode || S_ISDIR(entry->host.st_mode) != S_ISDIR(entry->draft.st_mode));
}

static bool remove_from_host(const struct layers *layers, const struct layer_entry *entry,
                             struct error *error)
{
	SCOPED(fd_close) int folder = layers_open_parent(layers->host, entry);

	if (folder < 0)
		return error_set_errno(error, "cannot open the folder of %s", entry->path);
	return check_unchanged(folder, entry, &entry->host, error) &&
	       (unlinkat(folder, entry->name, S_ISDIR(entry->host.st_mode) ? AT_REMOVEDIR : 0) == 0 ||
	        error_set_errno(error, "cannot delete %s", entry->path));
}

/* Waits for the disk only where a crash could otherwise leave neither the old file nor the new. */
static bool copy_file(const struct layers *layers, const struct change *change, int folder)
{
	SCOPED(fd_close) int from = layers_open_file(layers->draft, change->entry->path);
	SCOPED(fd_close)
	int to = from < 0
	             ? -1
	             : openat(folder, LAYERS_TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t count = -1;

	while (to >= 0 && (count = sendfile(to, from, NULL, COPY_STEP)) > 0)
		continue;
	return count == 0 && fchmod(to, change_mode(change)) == 0 &&
	       (!change->entry->host.st_mode || fsync(to) == 0);
}

static bool make_temporary(struct changes *changes, const struct change *change, int folder)
{
	const struct layer_entry *entry = change->entry;

	if (S_ISDIR(entry->draft.st_mode))
		return mkdirat(folder, LAYERS_TEMPORARY, 0700) == 0 &&
		       tree_set_mode(folder, LAYERS_TEMPORARY, change_mode(change));
	if (S_ISREG(entry->draft.st_mode))
		return copy_file(&changes->layers, change, folder);

	const char *target = layers_read_link(changes->layers.draft, entry->path, &changes->arena);
	return target && symlinkat(target, folder, LAYERS_TEMPORARY) == 0;
}

static void remove_temporary(int folder)
{
	if (unlinkat(folder, LAYERS_TEMPORARY, 0) < 0 && errno == EISDIR)
		unlinkat(folder, LAYERS_TEMPORARY, AT_REMOVEDIR);
}

static bool replace(struct changes *changes, const struct change *change, int folder,
                    struct error *error)
{
	const struct layer_entry *entry = change->entry;

	remove_temporary(folder);

	bool is_written =
		(make_temporary(changes, change, folder) ||
	     error_set_errno(error, "cannot write %s", entry->path)) &&
		check_unchanged(folder, entry, needs_removal(entry) ? &(struct stat){0} : &entry->host,
	                    error) &&
		(renameat(folder, LAYERS_TEMPORARY, folder, entry->name) == 0 ||
	     error_set_errno(error, "cannot replace %s", entry->path));
	if (!is_written)
		remove_temporary(folder);
	return is_written;
}

/* A file is replaced even for its mode, since it may be a hard link to one outside the project. */
static bool write_to_host(struct changes *changes, const struct change *change, struct error *error)
{
	const struct layer_entry *entry = change->entry;
	SCOPED(fd_close) int folder = layers_open_parent(changes->layers.host, entry);

	if (folder < 0)
		return error_set_errno(error, "cannot open the folder of %s", entry->path);
	if (change->kind != CHANGE_MODE || !S_ISDIR(entry->draft.st_mode))
		return replace(changes, change, folder, error);
	return tree_set_mode(folder, entry->name, change_mode(change)) ||
	       error_set_errno(error, "cannot change the mode of %s", entry->path);
}

/*
 * Lets the host's file show through again, so that later edits on the host reach the draft. That
 * cannot be done in a folder that hides the host's. A folder that still has changes stays.
 */
static void remove_from_draft(const struct layers *layers, const struct layer_entry *entry)
{
	bool is_folder = S_ISDIR(entry->draft.st_mode);

	if ((entry->parent && entry->parent->hides_host) || (is_folder && entry->hides_host))
		return;

	SCOPED(fd_close) int folder = layers_open_parent(layers->draft, entry);
	if (folder >= 0)
		unlinkat(folder, entry->name, is_folder ? AT_REMOVEDIR : 0);
}

static bool is_settled(const struct change *change)
{
	return is_applied(change) || (change->kind == CHANGE_NONE && !change->left_out);
}

static bool settle(struct changes *changes, struct draft *draft, struct error *error)
{
	const struct layers *layers = &changes->layers;

	if (syncfs(layers->host) < 0)
		return error_set_errno(error, "cannot write the project to the disk");
	for (size_t i = changes->count; i--;) {
		const struct layer_entry *entry = changes->items[i].entry;

		if (!is_settled(&changes->items[i]))
			continue;
		remove_from_draft(layers, entry);

		/* The base of a folder may stand for files in it that are not applied yet. */
		SCOPED(fd_close) int folder = layers_open_parent(layers->host, entry);
		struct stat now;
		if (folder >= 0 && read_status(folder, entry->name, &now) &&
		    !(S_ISDIR(now.st_mode) && layers_has(layers->draft, entry->path)))
			bases_renew(&changes->bases, entry->path, &now);
	}
	return bases_prune(&changes->bases, layers, error) &&
	       bases_write(&changes->bases, draft, error);
}

bool apply_changes(struct changes *changes, struct draft *draft, struct error *error)
{
	for (size_t i = 0; i < changes->count; i++)
		bases_add_folder(&changes->bases, changes->items[i].entry);
	if (!bases_write(&changes->bases, draft, error))
		return false;
	for (size_t i = changes->count; i--;) {
		const struct change *change = &changes->items[i];

		if (is_applied(change) && needs_removal(change->entry) &&
		    !remove_from_host(&changes->layers, change->entry, error))
			return false;
	}
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];

		if (is_applied(change) && change->entry->draft.st_mode &&
		    !write_to_host(changes, change, error))
			return false;
	}
	return settle(changes, draft, error);
}
