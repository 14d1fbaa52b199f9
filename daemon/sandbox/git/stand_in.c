#include "daemon/sandbox/git/stand_in.h"

#include "base/os/launch.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* Inside, these folders have numbered links to the paths. Each stand-in is beside its link. */
#define MASKED LAYOUT_GIT "/masked/"
#define REPLACED LAYOUT_GIT "/replaced/"
#define STAND_IN ".stand-in"

/* Each script gets the path in $1, and its link in $2. */
static const char fill[] =
	"to=$2" STAND_IN "\n"
	"if test -d \"$to\"; then\n"
	"	cd \"$1\" && all=$(mktemp -d) || exit\n"
	"	git checkout-index -a --prefix=\"$all/\" &&\n"
	"		cp -a \"$all/$(git rev-parse --show-prefix).\" \"$to\"\n"
	"	rm -rf \"$all\"\n"
	"else\n"
	"	git -C \"${1%/*}\" cat-file --filters \":0:./${1##*/}\" >\"$to\" || chmod 0 \"$to\"\n"
	"fi";

/*
 * A replaced file has one size inside and another outside, and git takes a file as modified if its
 * size is not the one in the index. Entering it again clears that size, so git compares the
 * content. "H" leaves out the entries whose flags would be lost.
 */
static const char clear_size[] =
	"cd \"${1%/*}\" && entry=$(git ls-files -sv --full-name \":(literal)${1##*/}\") &&\n"
	"case $entry in 'H '*' 0\t'*)\n"
	"	printf '%s\\n' \"${entry#H }\" | git update-index --index-info\n"
	"esac";

/* A stand-in would cover whatever is mounted below it. */
static bool has_mounts_below(const struct view *view, const char *path)
{
	const struct view_entry *entry;

	TABLE_EACH (entry, &view->entries)
		if (view_entry_shows_host(entry) && entry->kind != VIEW_FROZEN &&
		    view_is_within(entry->path, path))
			return true;
	return false;
}

static bool add(struct view *view, const char *path, const char *folder, unsigned number,
                struct error *error)
{
	const char *host = arena_format(&view->arena, "%s/%u" STAND_IN, folder, number);
	const char *inside = arena_format(&view->arena, MASKED "%u" STAND_IN, number);
	struct stat status;

	if (stat(path, &status) < 0 ||
	    (S_ISDIR(status.st_mode) ? mkdir(host, 0700)
	                             : mknod(host, S_IFREG | 0600 | (status.st_mode & S_IXUSR), 0)) < 0)
		return error_set_errno(error, "cannot make a stand-in for %s", path);
	view_add(view, VIEW_OTHER_FOLDER, inside, host);
	view_add(view, VIEW_LINK, arena_format(&view->arena, MASKED "%u", number), path);
	table_remove(&view->entries, slice_of(path));
	view_add(view, VIEW_REPLACED, path, inside);
	return true;
}

bool stand_ins_add(struct view *view, const struct repository *repository, const char *folder,
                   struct error *error)
{
	unsigned masked = 0, replaced = 0;

	for (const struct view_entry **entry = repository_list_covered(repository, view); *entry;
	     entry++) {
		const char *path = (*entry)->path;

		if ((*entry)->kind != VIEW_HIDDEN && (*entry)->kind != VIEW_FORBIDDEN)
			view_add(view, VIEW_LINK, arena_format(&view->arena, REPLACED "%u", replaced++), path);
		else if (!has_mounts_below(view, path) && !add(view, path, folder, masked++, error))
			return false;
	}
	return true;
}

static void run_for_each(const char *links, const char *script)
{
	SCOPED(arena_release) struct arena arena = {0};

	for (unsigned number = 0;; number++) {
		const char *link = arena_format(&arena, "%s%u", links, number);
		char path[PATH_MAX] = "";
		const char *const words[] = {"/bin/sh", "-c", script, "sh", path, link, NULL};

		if (readlink(link, path, sizeof path - 1) <= 0 || launch_run(words, -1, NULL, -1, 0) < 0)
			return;
	}
}

void stand_ins_prepare(void)
{
	run_for_each(MASKED, fill);
	run_for_each(REPLACED, clear_size);
}

void stand_ins_finish(void)
{
	run_for_each(REPLACED, clear_size);
}
