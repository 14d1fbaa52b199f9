/* `keymoat draft apply`: brings a draft's changes and commits into the project. */
#include "daemon/draft/apply.h"

#include "daemon/cli/commands/draft/review.h"
#include "daemon/sandbox/changes/runnable.h"

enum {
	NAMED_MAX = 20
};

static bool check_conflicts(const struct review *review, struct error *error)
{
	size_t count = 0;

	for (size_t i = 0; i < review->changes.count; i++) {
		const struct change *change = &review->changes.items[i];

		if (change->is_chosen && change->is_conflict && !change->left_out && ++count <= NAMED_MAX)
			notice("conflict: %s was %s on the host meanwhile", change->entry->path,
			       change->entry->host.st_mode ? "changed" : "deleted");
	}
	return !count ||
	       error_set(error,
	                 "applied no file, because of %zu conflict%s. Name the other paths, "
	                 "or take the draft's version with `keymoat draft apply --force %s PATH`",
	                 count, count == 1 ? "" : "s", review->draft.name);
}

static bool fetch_commits(struct review *review, struct error *error)
{
	return commits_fetch(&review->commits, NULL, error) ||
	       error_prefix(error, "applied nothing (name paths to take only files)");
}

/*
 * The files of a history that has diverged would appear as uncommitted changes, and stand in the
 * way of the merge. So only the commits are taken then, which conflict with nothing.
 */
static bool take_commits(struct review *review, struct error *error)
{
	if (!fetch_commits(review, error))
		return false;
	if (review->commits.head && review->commits.head->warning)
		return commits_apply(&review->commits, error) &&
		       error_set(error,
		                 "applied no file. Read the draft's commits before you merge them, because "
		                 "%s. `keymoat draft apply %s PATH` takes files without the commits",
		                 review->commits.head->warning, review->draft.name);
	if (!commits_has_diverged(&review->commits))
		return check_conflicts(review, error) && commits_apply(&review->commits, error);
	return commits_apply(&review->commits, error) &&
	       error_set(error,
	                 "applied no file, because your HEAD has commits that the draft lacks. Merge "
	                 "the draft's branch, and then apply what it had not committed with `keymoat "
	                 "draft apply %s PATH`",
	                 review->draft.name);
}

static void report(const struct review *review)
{
	size_t applied = 0, named = 0;

	for (size_t i = 0; i < review->changes.count; i++) {
		const struct change *change = &review->changes.items[i];
		const struct layer_entry *entry = change->entry;
		mode_t mode = entry->draft.st_mode;

		if (!change->is_chosen)
			continue;

		const char *tool = runnable_find_tool(slice_of(entry->path), S_ISLNK(mode));
		applied += !change->left_out;
		if (change->left_out && ++named <= NAMED_MAX)
			notice("left out %s: %s", entry->path, change->left_out);
		else if (!change->left_out && tool && mode && !S_ISDIR(mode) && ++named <= NAMED_MAX)
			notice("applied %s, which %s would run", entry->path, tool);
	}
	if (named > NAMED_MAX)
		notice("and %zu more that were left out or would be run", named - NAMED_MAX);
	notice("applied %zu change%s; `keymoat draft discard %s` deletes the draft", applied,
	       applied == 1 ? "" : "s", review->draft.name);
}

static int run(const struct invocation *invocation)
{
	SCOPED(review_release) struct review review = REVIEW_NONE(invocation);
	bool is_forced = invocation_has(invocation, "force");
	struct error error;

	if (is_forced && !review_has_paths(&review))
		return command_fail_with(STATUS_USAGE, "--force needs the paths to overwrite");
	if (!review_open(&review, DRAFT_CHANGE, &error) || !review_choose(&review, &error) ||
	    !(review_has_paths(&review) ? is_forced || check_conflicts(&review, &error)
	                                : take_commits(&review, &error)) ||
	    !apply_changes(&review.changes, &review.draft, &error))
		return command_fail(STATUS_FAILED, &error);
	report(&review);
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "force", .help = "overwrite the named paths even if they changed on the host"},
};

const struct command draft_apply_command = {
	.name = "draft apply",
	.arguments = "NAME [PATH ...]",
	.least_arguments = 1,
	.most_arguments = SIZE_MAX,
	.summary = "bring a draft's changes into the project",
	.description = "Takes the draft's commits and all its files, or only the files at the given\n"
				   "paths. If one of them has changed on the host meanwhile, it applies none and\n"
				   "exits with 1. After an interruption, run it again.",
	.example = "keymoat draft apply refactor\nkeymoat draft apply refactor src docs/api.md",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
