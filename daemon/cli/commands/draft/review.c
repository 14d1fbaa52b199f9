#include "daemon/cli/commands/draft/review.h"

#include "daemon/cli/config.h"
#include "daemon/draft/host_git.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

bool review_find_project(struct review *review, struct error *error)
{
	struct layout *layout = &review->layout;

	/* If we inherited SIGCHLD as ignored, waitpid() could not report a child's status. */
	signal(SIGCHLD, SIG_DFL);
	layout->work = review->work = getcwd(NULL, 0);
	if (!review->work)
		return error_set_errno(error, "cannot find the working folder");
	review->project.state = review->state = config_state(review->invocation, error);
	if (!review->state || !layout_begin(layout, review->state, error) ||
	    !repository_open(&review->repository, layout, true, error))
		return false;
	review->project.root = project_find_root(review->state, review->work, &layout->view.arena);
	review->project.root = draft_find_root(&review->project, review->repository.root);
	view_add(&layout->view, VIEW_WORK, review->project.root, NULL);
	return setenv("PATH", layout_trusted_path(layout), 1) == 0 ||
	       error_set_errno(error, "cannot set PATH");
}

bool review_open(struct review *review, enum draft_access access, struct error *error)
{
	review->commits = (struct commits){.draft = &review->draft, .repository = &review->repository};
	return review_find_project(review, error) &&
	       draft_open(&review->draft, &review->project, review->repository.common,
	                  review->invocation->arguments[0], access, error);
}

bool review_has_paths(const struct review *review)
{
	return review->invocation->argument_count > 1;
}

/* Returns an absolute path without dots. It follows no link, since the draft may have changed one.
 */
static const char *make_absolute(struct review *review, const char *path)
{
	struct view *view = &review->layout.view;
	const char *result = *path == '/' ? "/" : review->work;

	for (struct slice rest = slice_of(path), name; rest.length;) {
		slice_cut(&rest, '/', &name);
		if (slice_equal(name, SLICE("..")))
			result = view_parent(view, result);
		else if (name.length && !slice_equal(name, SLICE(".")))
			result =
				arena_format(&view->arena, "%s/%.*s", result[1] ? result : "", SLICE_ARGS(name));
	}
	return result;
}

static bool choose_paths(struct review *review, struct error *error)
{
	const char *root = review->project.root;
	bool has_any = false;

	for (const char **argument = review->invocation->arguments + 1; *argument; argument++) {
		const char *path = make_absolute(review, *argument);

		if (!view_is_within(path, root))
			return error_set(error, "%s is outside the project, %s", *argument, root);
		path += strlen(root);
		if (changes_choose(&review->changes, *path ? path + 1 : path))
			has_any = true;
		else
			notice("the draft has no change at %s", *argument);
	}
	return has_any || error_set(error, "`keymoat draft diff --names %s` lists its changes",
	                            review->draft.name);
}

bool review_choose(struct review *review, struct error *error)
{
	struct word_list git_paths;

	if (!host_git_list_paths(&review->repository, review->project.root, &review->draft.arena,
	                         &git_paths, error) ||
	    !changes_find(&review->changes, &review->draft, git_paths, error))
		return false;
	if (review_has_paths(review))
		return choose_paths(review, error);
	changes_choose(&review->changes, "");
	return true;
}

void review_release(struct review *review)
{
	changes_release(&review->changes);
	draft_close(&review->draft);
	view_release(&review->layout.view);
	free(review->state);
	free(review->work);
}
