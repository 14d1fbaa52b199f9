#include "daemon/cli/commands/run/run_git.h"

#include "base/os/tree.h"
#include "daemon/cli/commands/run/run_git_config.h"
#include "daemon/sandbox/changes/changed_files.h"
#include "daemon/sandbox/git/git_settings.h"
#include "daemon/sandbox/git/stand_in.h"

#include <limits.h>

#define GIT_FOLDER "git"

enum {
	/* Without `repo`, the working folder may be a whole disk. This reaches .claude/hooks/NAME. */
	SHALLOW_DEPTH = 3,
};

bool run_git_open(struct run *run, struct error *error)
{
	run->layout.protects_links = settings_is_on(run->settings, SETTING_REPO);
	run->git.folder = arena_format(&run->arena, "%s/" GIT_FOLDER "/%s", run->state, run->id);
	return repository_open(&run->git.repository, &run->layout,
	                       settings_is_on(run->settings, SETTING_REPO), error);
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
	return stand_ins_add(&run->layout.view, repository, run->git.folder, error) &&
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
