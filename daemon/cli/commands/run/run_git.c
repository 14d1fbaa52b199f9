#include "daemon/cli/commands/run/run_git.h"

#include "base/os/tree.h"
#include "daemon/cli/commands/run/run_git_config.h"
#include "daemon/sandbox/changes/changed_files.h"
#include "daemon/sandbox/git/git_settings.h"
#include "daemon/sandbox/git/stand_in.h"

#include "base/os/file.h"
#include "policy/find/find.h"
#include "policy/find/machine.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define GIT_FOLDER "git"

enum {
	/* Without `repo`, the working folder may be a whole disk. This reaches .claude/hooks/NAME. */
	SHALLOW_DEPTH = 3,
};

bool run_git_open(struct run *run, struct error *error)
{
	const struct policy *policy = run->snapshot->policy;
	bool is_whole = settings_is_on(run->settings, SETTING_REPO);

	if (is_whole && policy->services_folder && !policy->names_services &&
	    !find_services_check(policy->services_folder, machine_is_in_project, error))
		return false;
	run->layout.protects_links = is_whole;
	run->git.folder = arena_format(&run->arena, "%s/" GIT_FOLDER "/%s", run->state, run->id);
	return repository_open(&run->git.repository, &run->layout, is_whole, error);
}

/* Returns a descriptor that holds the folder's lock, or -1. */
static int lock_folder(const char *path, int how)
{
	SCOPED(fd_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return folder >= 0 && TEMP_FAILURE_RETRY(flock(folder, how)) == 0 ? fd_steal(&folder) : -1;
}

/* A run keeps its folder locked until its process ends, so an unlocked one is a killed run's. */
static void remove_abandoned(const char *parent, struct arena *arena)
{
	struct error error;

	for (const char **path = machine_list(parent, arena); path && *path; path++) {
		SCOPED(fd_close) int lock = lock_folder(*path, LOCK_EX | LOCK_NB);
		if (lock >= 0 && !tree_remove(*path, &error))
			notice("%s", error.text);
	}
}

/* The parent's lock keeps other runs away while the new folder has none. */
static bool make_folder(struct run *run, struct error *error)
{
	const char *parent = view_parent(&run->layout.view, run->git.folder);

	if (!file_make_folders(parent, 0700, error))
		return false;

	SCOPED(fd_close) int turn = lock_folder(parent, LOCK_EX);
	if (turn < 0)
		return error_set_errno(error, "cannot lock %s", parent);
	remove_abandoned(parent, &run->arena);
	return (mkdir(run->git.folder, 0700) == 0 && lock_folder(run->git.folder, LOCK_EX) >= 0) ||
	       error_set_errno(error, "cannot create %s", run->git.folder);
}

static void on_remasked(void *run)
{
	run_git_config_refresh(run);
}

bool run_git_add(struct run *run, struct error *error)
{
	struct repository *repository = &run->git.repository;

	git_settings_add(&run->layout, repository, settings_is_on(run->settings, SETTING_REPO),
	                 &run->environment);
	run->remasker.restored = on_remasked;
	run->remasker.context = run;
	return make_folder(run, error) &&
	       stand_ins_add(&run->layout.view, repository, run->git.folder, error) &&
	       run_git_config_add(run, error);
}

void run_git_finish(struct run *run)
{
	bool is_whole = settings_is_on(run->settings, SETTING_REPO);

	layout_clean_git(&run->layout);
	run_git_config_save(run);
	if (!run->draft.name)
		changed_files_report(&run->layout.view, is_whole ? run->git.repository.root : run->work,
		                     is_whole && run->git.repository.common ? INT_MAX : SHALLOW_DEPTH,
		                     run->started, run->git.repository.named_paths);
}

void run_git_release(struct run_git *git)
{
	struct error error;

	if (git->folder && !tree_remove(git->folder, &error))
		notice("%s", error.text);
}
