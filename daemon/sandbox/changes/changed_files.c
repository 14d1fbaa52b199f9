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

/* Returns the tool that would run the entry, if it is a file that the sandbox may have changed. */
static const char *judge(const struct view *view, const FTSENT *entry, const char *name,
                         int64_t since)
{
	struct stat status;

	if (!runnable_find_tool(slice_of(name), true) || lstat(entry->fts_path, &status) < 0 ||
	    !view_entry_is_writable(view_cover(view, entry->fts_path)) ||
	    !(entry->fts_parent->fts_number || has_changed(&status, since)))
		return NULL;
	return runnable_find_tool(slice_of(name), S_ISLNK(status.st_mode));
}

void changed_files_report(const struct view *view, const char *root, int depth, int64_t since)
{
	FTS *walk = fts_open((char *[]){(char *)root, NULL},
	                     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, compare_names);
	size_t count = 0;
	struct stat status;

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
		const char *tool = judge(view, entry, name, since);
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
