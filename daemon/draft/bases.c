#include "daemon/draft/bases.h"

#include "base/os/clock.h"
#include "base/text/number.h"

#include <inttypes.h>

#define BASES_FILE "bases.json"

/* Stands for what the host deleted or replaced before its base could be taken. */
#define UNKNOWN_INODE UINT64_MAX

struct update {
	struct bases *bases;
	int64_t since;
	const struct stat *root; /* the host's */
	struct table kept;
	struct table closed; /* the paths whose base also stands for all that is below them */
};

static int64_t changed_at(const struct stat *status)
{
	return status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec / 1000000;
}

bool base_parse(const char *text, struct base *base)
{
	struct slice rest = slice_of(text), since, inode, kind;
	uint64_t time;

	if (!slice_cut(&rest, ' ', &since) || !slice_cut(&rest, ' ', &inode) ||
	    !slice_cut(&rest, ' ', &kind) || !rest.length || !slice_is_listed(kind, "file folder") ||
	    !number_parse(since, INT64_MAX, &time) || !number_parse(inode, UINT64_MAX, &base->inode))
		return false;
	base->path = rest.data;
	base->since = (int64_t)time;
	base->is_folder = slice_equal(kind, SLICE("folder"));
	return true;
}

static struct base *put(struct bases *bases, const char *path, const struct stat *host,
                        int64_t since)
{
	struct base *base = ARENA_NEW(&bases->arena, struct base, 1);

	*base = (struct base){arena_copy(&bases->arena, slice_of(path)).data, since, host->st_ino,
	                      S_ISDIR(host->st_mode)};
	table_put(&bases->by_path, slice_of(base->path), base);
	bases->is_changed = true;
	return base;
}

void bases_renew(struct bases *bases, const char *path, const struct stat *host)
{
	put(bases, path, host, changed_at(host) + 1);
}

/* A file that the sandbox has renamed is also a copy, but then the host's folder is unchanged. */
static bool was_deleted_meanwhile(const struct layer_entry *entry, const struct stat *parent,
                                  int64_t since)
{
	return !entry->host.st_mode && entry->was_copied_up && !S_ISDIR(entry->draft.st_mode) &&
	       changed_at(parent) >= since;
}

/*
 * Renaming a folder changes its own time and its new parent's, and not those of its files. So these
 * can look old, although the sandbox never saw them.
 */
static bool may_have_arrived(const struct stat *host, const struct stat *parent, int64_t since)
{
	return S_ISDIR(host->st_mode) && changed_at(host) >= since && changed_at(parent) >= since;
}

/* It enters only the folders that both layers share, so a new node_modules has a single base. */
static enum layers_step keep_base(const struct layer_entry *entry, void *context,
                                  struct error *error)
{
	struct update *update = context;
	struct base *base = table_get(&update->bases->by_path, slice_of(entry->path));

	(void)error;
	if (!entry->parent && strcmp(entry->name, ".git") == 0)
		return LAYERS_SKIP;
	if (!base) {
		const struct stat *parent = entry->parent ? &entry->parent->host : update->root;

		base = put(update->bases, entry->path, &entry->host, update->since);
		if (was_deleted_meanwhile(entry, parent, update->since) ||
		    (entry->hides_host && may_have_arrived(&entry->host, parent, update->since)))
			base->inode = UNKNOWN_INODE;
	}
	table_put(&update->kept, slice_of(base->path), base);
	if (base->is_folder && !entry->hides_host)
		return LAYERS_ENTER;
	table_put(&update->closed, slice_of(base->path), base);
	return LAYERS_SKIP;
}

static bool is_below_any(const struct table *folders, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		if (table_get(folders, slice_make(path, (size_t)(slash - path))))
			return true;
	return false;
}

static bool update_bases(struct bases *bases, const struct layers *layers, int64_t since,
                         struct error *error)
{
	SCOPED(arena_release) struct arena entries = {0};
	struct stat root;
	struct update update = {bases, since, .root = &root};
	struct base *base;

	if (fstat(layers->host, &root) < 0)
		return error_set_errno(error, "cannot read the project's folder");

	bool is_read = layers_walk(layers, &entries, keep_base, &update, error);
	TABLE_EACH (base, &bases->by_path)
		if (is_below_any(&update.closed, base->path))
			table_put(&update.kept, slice_of(base->path), base);
	bases->is_changed |= update.kept.count != bases->by_path.count;
	table_release(&update.closed);
	table_release(&bases->by_path);
	bases->by_path = update.kept;
	return is_read;
}

bool bases_read(struct bases *bases, struct draft *draft, const struct layers *layers,
                struct error *error)
{
	const char *path = draft_path(draft, BASES_FILE);
	/* This comes first, since a run that ends meanwhile stores its bases and then drops the time.
	 */
	int64_t since = draft_run_start(draft);
	struct word_list items;

	if (!project_store_read_file(path, &bases->arena, &items, error))
		return false;
	for (size_t i = 0; i < items.count; i++) {
		struct base *base = ARENA_NEW(&bases->arena, struct base, 1);

		if (!base_parse(items.words[i], base))
			return error_set(error, "cannot use %s: it is damaged", path);
		table_put(&bases->by_path, slice_of(base->path), base);
	}
	return update_bases(bases, layers, since, error);
}

bool bases_prune(struct bases *bases, const struct layers *layers, struct error *error)
{
	return update_bases(bases, layers, 0, error);
}

bool bases_write(struct bases *bases, struct draft *draft, struct error *error)
{
	struct word_list items = {ARENA_NEW(&bases->arena, const char *, bases->by_path.count + 1), 0};
	const struct base *base;

	TABLE_EACH (base, &bases->by_path)
		items.words[items.count++] =
			arena_format(&bases->arena, "%" PRId64 " %" PRIu64 " %s %s", base->since, base->inode,
		                 base->is_folder ? "folder" : "file", base->path);
	if (bases->is_changed &&
	    !project_store_write_file(draft_path(draft, BASES_FILE), draft->files.lower, items, error))
		return false;
	bases->is_changed = false;
	draft_end_run(draft);
	return true;
}

void bases_release(struct bases *bases)
{
	table_release(&bases->by_path);
	arena_release(&bases->arena);
}

/*
 * The nearest base at or above the path decides. If the host now has another file or folder there,
 * or may have one on the way down from it, times prove nothing, and the result is 0.
 */
static int64_t find_since(const struct bases *bases, const struct layer_entry *entry)
{
	const struct layer_entry *above = entry;
	const struct base *base = NULL;

	while (above && !(base = table_get(&bases->by_path, slice_of(above->path))))
		above = above->parent;
	if (!base || base->inode != above->host.st_ino)
		return 0;
	for (; entry != above; entry = entry->parent)
		if (may_have_arrived(&entry->host, &entry->parent->host, base->since))
			return 0;
	return base->since;
}

void bases_add_folder(struct bases *bases, const struct layer_entry *entry)
{
	if (!S_ISDIR(entry->host.st_mode) || table_get(&bases->by_path, slice_of(entry->path)))
		return;

	int64_t since = find_since(bases, entry);
	if (since)
		put(bases, entry->path, &entry->host, since);
}

bool bases_is_conflict(const struct bases *bases, const struct layer_entry *entry)
{
	const struct base *own = table_get(&bases->by_path, slice_of(entry->path));

	/* An interrupted application leaves nothing at a path that is changing its type. */
	if (!entry->host.st_mode)
		return own && own->inode && !own->is_folder && !S_ISDIR(entry->draft.st_mode);
	/* A folder is only removed when it is empty, so its files have the conflicts. */
	if (S_ISDIR(entry->host.st_mode) && !S_ISDIR(entry->draft.st_mode))
		return own && !own->is_folder;
	return changed_at(&entry->host) >= find_since(bases, entry);
}
