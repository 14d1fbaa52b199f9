#include "daemon/draft/changes.h"

#include "base/os/file.h"
#include "daemon/draft/host_git.h"

#include <stdlib.h>
#include <unistd.h>

#define GIT_REASON "git's own files, hooks or configuration"

enum {
	CHUNK = 64 * 1024,
	PLACEHOLDER_MAX = 8 * 1024, /* only so much of a longer one is searched for */
	SPARSE_MAX = 1024 * 1024 * 1024,
	BLOCK = 512,
};

struct search {
	struct changes *changes;
	struct word_list git_paths, placeholders;
	struct buffer found; /* an array of struct change */
};

static bool has_sibling(struct changes *changes, const struct layer_entry *entry, const char *name)
{
	const char *path =
		entry->parent ? arena_format(&changes->arena, "%s/%s", entry->parent->path, name) : name;

	return layers_has(changes->layers.draft, path) || layers_has(changes->layers.host, path);
}

/* git obeys the configuration of any folder that looks like a bare repository. */
static bool makes_repository(struct changes *changes, const struct layer_entry *entry)
{
	return slice_is_listed(slice_of(entry->name),
	                       "HEAD objects refs commondir config config.worktree hooks") &&
	       has_sibling(changes, entry, "HEAD") &&
	       (has_sibling(changes, entry, "objects") || has_sibling(changes, entry, "commondir"));
}

static bool belongs_to_git(const struct search *search, const struct layer_entry *entry)
{
	return host_git_reads(search->git_paths, entry->path, S_ISLNK(entry->draft.st_mode)) ||
	       strcasecmp(entry->name, ".git") == 0 || makes_repository(search->changes, entry);
}

static const char *find_reason(const struct search *search, const struct layer_entry *entry)
{
	mode_t mode = entry->draft.st_mode;

	if (belongs_to_git(search, entry))
		return GIT_REASON;
	if (strlen(entry->path) > LAYERS_FOLDER_PATH_MAX)
		return "its path is too long";
	if (mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
		return "a socket or a pipe";
	if (entry->draft.st_size - entry->draft.st_blocks * BLOCK > SPARSE_MAX)
		return "a sparse file that would fill the disk";
	return NULL;
}

static bool compare_files(const struct layers *layers, const char *path, bool *is_same)
{
	SCOPED(fd_close) int host = layers_open_file(layers->host, path);
	SCOPED(fd_close) int draft = host < 0 ? -1 : layers_open_file(layers->draft, path);
	char old[CHUNK], new[CHUNK];

	while (draft >= 0) {
		ssize_t count = read(host, old, sizeof old), other = read(draft, new, sizeof new);

		if (count < 0 || other < 0)
			return false;
		*is_same = count == other && memcmp(old, new, (size_t)count) == 0;
		if (!*is_same || !count)
			return true;
	}
	return false;
}

static bool compare_content(struct changes *changes, const struct layer_entry *entry, bool *is_same)
{
	const struct layers *layers = &changes->layers;

	*is_same = S_ISDIR(entry->draft.st_mode);
	if (*is_same || entry->host.st_size != entry->draft.st_size)
		return true;
	if (S_ISREG(entry->draft.st_mode))
		return compare_files(layers, entry->path, is_same);

	const char *old = layers_read_link(layers->host, entry->path, &changes->arena);
	const char *new = layers_read_link(layers->draft, entry->path, &changes->arena);
	*is_same = old && new &&strcmp(old, new) == 0;
	return true;
}

/* The user keeps the right to fill and empty a folder. No file becomes set-user-ID. */
static mode_t permissions_of(const struct stat *status)
{
	return (status->st_mode & ACCESSPERMS) | (S_ISDIR(status->st_mode) ? S_IRWXU : 0);
}

mode_t change_mode(const struct change *change)
{
	return permissions_of(&change->entry->draft);
}

static bool find_kind(struct changes *changes, struct change *change)
{
	const struct layer_entry *entry = change->entry;
	mode_t old = entry->host.st_mode, new = entry->draft.st_mode;
	bool is_same = false;

	if (!old || !new) {
		change->kind = old ? CHANGE_DELETED : new ? CHANGE_ADDED : CHANGE_NONE;
		return true;
	}
	if ((old & S_IFMT) == (new &S_IFMT) && !compare_content(changes, entry, &is_same))
		return false;
	if (!is_same || (S_ISDIR(new) && change->left_out))
		change->kind = CHANGE_MODIFIED;
	else if (permissions_of(&entry->host) != change_mode(change))
		change->kind = CHANGE_MODE;
	return true;
}

/* Each chunk starts with the end of the one before it, so that no placeholder is cut in two. */
static bool find_placeholder(const struct search *search, const char *path, bool *is_found)
{
	SCOPED(fd_close) int fd = layers_open_file(search->changes->layers.draft, path);
	char chunk[CHUNK];

	for (off_t offset = 0; fd >= 0; offset += CHUNK - PLACEHOLDER_MAX) {
		ssize_t count = pread(fd, chunk, sizeof chunk, offset);

		if (count < 0)
			return false;
		for (size_t i = 0; i < search->placeholders.count && !*is_found; i++) {
			const char *text = search->placeholders.words[i];
			*is_found = memmem(chunk, (size_t)count, text, strnlen(text, PLACEHOLDER_MAX));
		}
		if (*is_found || count < CHUNK)
			return true;
	}
	return false;
}

static bool examine(const struct search *search, struct change *change)
{
	const struct layer_entry *entry = change->entry;
	bool has_placeholder = false;

	change->left_out = find_reason(search, entry);
	if (!find_kind(search->changes, change))
		return false;
	if (change->kind == CHANGE_NONE || change->left_out)
		return true;
	if (search->placeholders.count && S_ISREG(entry->draft.st_mode) &&
	    change->kind != CHANGE_MODE && !find_placeholder(search, entry->path, &has_placeholder))
		return false;
	if (has_placeholder)
		change->left_out = "it holds a placeholder";
	else
		change->is_conflict = bases_is_conflict(&search->changes->bases, entry);
	return true;
}

static enum layers_step add_change(const struct layer_entry *entry, void *context,
                                   struct error *error)
{
	struct search *search = context;
	struct change change = {.entry = entry};

	/* Every commit changes this folder, and the commits are taken in another way. */
	if (strcmp(entry->path, ".git") == 0 && entry->host.st_mode && !entry->hides_host)
		return LAYERS_SKIP;
	if (!examine(search, &change)) {
		error_write_errno(error, "cannot read %s", entry->path);
		return LAYERS_FAIL;
	}
	buffer_add(&search->found, slice_make(&change, sizeof change));
	return change.left_out ? LAYERS_SKIP : LAYERS_ENTER;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct change *)a)->entry->path, ((const struct change *)b)->entry->path);
}

/* Returns the change of the folder that contains this one, or NULL in the root. */
static struct change *find_parent(const struct changes *changes, const struct change *change)
{
	const struct change key = {.entry = change->entry->parent};

	return key.entry ? bsearch(&key, changes->items, changes->count, sizeof key, compare_paths)
	                 : NULL;
}

/* A folder cannot be deleted or replaced while a file stays in it. */
static void keep_folders(struct changes *changes)
{
	for (size_t i = changes->count; i--;) {
		const struct change *change = &changes->items[i];
		struct change *parent =
			change->left_out && change->entry->host.st_mode ? find_parent(changes, change) : NULL;

		if (parent && !S_ISDIR(parent->entry->draft.st_mode))
			parent->left_out = "it contains a file that is left out";
	}
}

bool changes_find(struct changes *changes, struct draft *draft, struct word_list git_paths,
                  struct error *error)
{
	struct search search = {changes, git_paths, .found = buffer_growing(SIZE_MAX / 2)};
	bool is_read = layers_open(&changes->layers, draft, error) &&
	               bases_read(&changes->bases, draft, &changes->layers, error) &&
	               draft_read_placeholders(draft, &search.placeholders, error) &&
	               layers_walk(&changes->layers, &changes->arena, add_change, &search, error);

	changes->count = buffer_length(&search.found) / sizeof(struct change);
	changes->items = slice_copy(ARENA_NEW(&changes->arena, struct change, changes->count + 1),
	                            buffer_slice(&search.found));
	buffer_release(&search.found);
	qsort(changes->items, changes->count, sizeof(struct change), compare_paths);
	keep_folders(changes);
	return is_read;
}

bool changes_choose(struct changes *changes, const char *path)
{
	size_t length = strlen(path);
	bool has_any = false;

	for (size_t i = 0; i < changes->count; i++) {
		struct change *change = &changes->items[i];
		const char *own = change->entry->path;

		if (change->kind == CHANGE_NONE || strncmp(own, path, length) != 0 ||
		    (length && own[length] && own[length] != '/'))
			continue;
		has_any = change->is_chosen = true;
		while (!change->left_out && (change = find_parent(changes, change)) && !change->is_chosen &&
		       !S_ISDIR(change->entry->host.st_mode))
			change->is_chosen = true;
	}
	return has_any;
}

void changes_release(struct changes *changes)
{
	bases_release(&changes->bases);
	layers_close(&changes->layers);
	arena_release(&changes->arena);
}
