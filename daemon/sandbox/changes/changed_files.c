#include "daemon/sandbox/changes/changed_files.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "daemon/sandbox/changes/runnable.h"

#include <fts.h>
#include <sys/stat.h>

enum {
	LISTED_MAX = 50
};

/* Large folders that nobody opens as a project. */
static bool is_skipped(const FTSENT *folder)
{
	struct slice name = slice_of(folder->fts_name);

	return slice_is_listed(name, "node_modules site-packages __pycache__") ||
	       (strstr(folder->fts_path, "/.git/") && slice_is_listed(name, "objects refs logs lfs"));
}

/* The sandbox can set a file's mtime, but not its ctime. */
static bool has_changed(const struct stat *status, int64_t since)
{
	return status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec / 1000000 > since;
}

/* Renaming a folder changes its ctime alone, and nothing in the files that it has moved. */
static bool was_renamed(const struct stat *status, int64_t since)
{
	return has_changed(status, since) && (status->st_ctim.tv_sec != status->st_mtim.tv_sec ||
	                                      status->st_ctim.tv_nsec != status->st_mtim.tv_nsec);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

struct search {
	const struct view *view;
	int64_t since;
	struct view for_git; /* serves as a set: the named paths, and the links that lead to them */
};

static void search_release(struct search *search)
{
	view_release(&search->for_git);
}

static const char *find_tool(const struct search *search, const char *path, const char *name,
                             bool is_link)
{
	const struct view_entry *named;

	TABLE_EACH (named, &search->for_git.entries)
		if (view_is_within(path, named->path))
			return "git";
	return runnable_find_tool(slice_of(name), is_link);
}

/* Returns the tool that would run the entry, if it is a file that the sandbox may have changed. */
static const char *judge(const struct search *search, const FTSENT *entry, const char *name)
{
	struct stat status;

	if (!find_tool(search, entry->fts_path, name, true) || lstat(entry->fts_path, &status) < 0 ||
	    !view_entry_is_writable(view_cover(search->view, entry->fts_path)) ||
	    !(entry->fts_parent->fts_number || has_changed(&status, search->since)))
		return NULL;
	return find_tool(search, entry->fts_path, name, S_ISLNK(status.st_mode));
}

static void add_named(struct view *set, struct word_list paths)
{
	for (size_t i = 0; i < paths.count; i++) {
		const char *real = view_resolve(set, paths.words[i]).path;
		if (real)
			view_add(set, VIEW_FROZEN, real, NULL);
	}
}

void changed_files_report(const struct view *view, const char *root, int depth, int64_t since,
                          struct word_list named_by_git)
{
	SCOPED(search_release) struct search search = {view, .since = since};
	FTS *walk = fts_open((char *[]){(char *)root, NULL},
	                     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, compare_names);
	size_t count = 0;
	struct stat status;

	add_named(&search.for_git, named_by_git);
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_DP)
			continue;
		if (entry->fts_info == FTS_D) {
			entry->fts_number =
				entry->fts_parent->fts_number ||
				(lstat(entry->fts_path, &status) == 0 && was_renamed(&status, since));
			if (entry->fts_level >= depth || is_skipped(entry))
				fts_set(walk, entry, FTS_SKIP);
			continue;
		}

		const char *name = entry->fts_path + strlen(root) + (root[1] != '\0');
		const char *tool = judge(&search, entry, name);
		if (tool && count++ == 0)
			notice("these files changed, and tools on the host would run them; review them first:");
		if (tool && count <= LISTED_MAX)
			notice("  %s (%s)", name, tool);
	}
	if (count > LISTED_MAX)
		notice("  and %zu more", count - LISTED_MAX);
	if (walk)
		fts_close(walk);
}
