/* `keymoat draft diff`: shows what a draft has changed. */
#include "base/os/tree.h"
#include "daemon/cli/commands/draft/patch.h"
#include "daemon/cli/commands/draft/review.h"
#include "daemon/draft/history.h"
#include "daemon/sandbox/changes/runnable.h"

#include <stdio.h>
#include <unistd.h>

enum group {
	GROUP_RUNNABLE,
	GROUP_OTHER,
	GROUP_LEFT_OUT,
	GROUP_NONE,
};

static const char *const headings[] = {
	[GROUP_RUNNABLE] = "Files that your tools would run:",
	[GROUP_OTHER] = "Files:",
	[GROUP_LEFT_OUT] = "Never applied:",
};

static const char *const verbs[] = {
	[CHANGE_ADDED] = "added",
	[CHANGE_DELETED] = "deleted",
	[CHANGE_MODIFIED] = "modified",
	[CHANGE_MODE] = "mode",
};

static const char *find_tool(const struct change *change)
{
	mode_t mode = change->entry->draft.st_mode;

	return mode && !S_ISDIR(mode) ? runnable_find_tool(slice_of(change->entry->path), S_ISLNK(mode))
	                              : NULL;
}

static enum group group_of(const struct change *change)
{
	if (!change->is_chosen)
		return GROUP_NONE;
	if (change->left_out)
		return GROUP_LEFT_OUT;
	return find_tool(change) ? GROUP_RUNNABLE : GROUP_OTHER;
}

static const char *type_name(mode_t mode)
{
	return S_ISDIR(mode) ? "folder" : S_ISLNK(mode) ? "link" : "file";
}

static void print_notes(const struct change *change)
{
	mode_t old = change->entry->host.st_mode, new = change->entry->draft.st_mode;
	bool keeps_type = (old & S_IFMT) == (new &S_IFMT);

	if (change->left_out) {
		printf("  (%s)", change->left_out);
		return;
	}
	if (old && new && !keeps_type)
		printf("  (was a %s)", type_name(old));
	if (keeps_type && (old & ACCESSPERMS) != change_mode(change))
		printf("  (mode %03o, was %03o)", change_mode(change), old & ACCESSPERMS);
	else if (!keeps_type && new && !S_ISLNK(new) &&
	         change_mode(change) & (S_ISDIR(new) ? S_IWOTH : S_IXUSR | S_IWOTH))
		printf("  (mode %03o)", change_mode(change));
	if (find_tool(change))
		printf("  (run by %s)", find_tool(change));
	if (change->is_conflict)
		printf("  (conflict: %s on the host meanwhile)", old ? "changed" : "deleted");
}

static void print_change(struct changes *changes, const struct change *change)
{
	const struct layer_entry *entry = change->entry;
	mode_t mode = entry->draft.st_mode ? entry->draft.st_mode : entry->host.st_mode;
	const char *target = S_ISLNK(entry->draft.st_mode)
	                         ? layers_read_link(changes->layers.draft, entry->path, &changes->arena)
	                         : NULL;

	printf("  %-9s", verbs[change->kind]);
	command_print_escaped(entry->path);
	fputs(S_ISDIR(mode) ? "/" : target ? " -> " : "", stdout);
	command_print_escaped(target ? target : "");
	print_notes(change);
	putchar('\n');
}

static size_t print_group(struct changes *changes, enum group group)
{
	size_t count = 0;

	for (size_t i = 0; i < changes->count; i++) {
		if (group_of(&changes->items[i]) != group)
			continue;
		if (!count++)
			puts(headings[group]);
		print_change(changes, &changes->items[i]);
	}
	return count;
}

static bool print_commits(const struct commits *commits, enum history_form form,
                          struct error *error)
{
	SCOPED(buffer_release) struct buffer log = buffer_growing(0);

	for (size_t i = 0; i < commits->refs.count; i++) {
		const struct draft_ref *ref = &commits->refs.items[i];

		if (!history_describe(commits->repository, ref, form, &log, error))
			return false;
		fputs(form == HISTORY_PATCH ? "\nContent of the commits on " : "Commits on ", stdout);
		command_print_escaped(ref->name ? ref->name : "a detached HEAD");
		if (ref->warning) {
			fputs(" (", stdout);
			command_print_escaped(ref->warning);
			putchar(')');
		}
		puts(":");
		patch_print_lines(form == HISTORY_PATCH ? "" : "  ", buffer_slice(&log));
	}
	return true;
}

static bool print_patches(const struct changes *changes, struct error *error)
{
	for (enum group group = GROUP_RUNNABLE; group <= GROUP_OTHER; group++)
		for (size_t i = 0; i < changes->count; i++)
			if (group_of(&changes->items[i]) == group &&
			    !patch_print(changes, &changes->items[i], group == GROUP_RUNNABLE, error))
				return false;
	return true;
}

/* The commits' objects go to the folder `objects`. */
static bool print_all(struct review *review, const char *objects, struct error *error)
{
	struct commits *commits = &review->commits;
	size_t count = 0;

	for (enum group group = GROUP_RUNNABLE; group < GROUP_NONE; group++)
		count += print_group(&review->changes, group);

	/* A damaged repository must not hide the content of the files. */
	bool has_commits = review_has_paths(review) || (commits_fetch(commits, objects, error) &&
	                                                print_commits(commits, HISTORY_SUMMARY, error));
	if (has_commits && !count && !commits->refs.count)
		notice("the draft has no changes");
	if (invocation_has(review->invocation, "names"))
		return has_commits;

	struct error unprinted;
	if (!print_patches(&review->changes, &unprinted))
		return error_set(error, "%s", unprinted.text);
	return has_commits && print_commits(commits, HISTORY_PATCH, error);
}

static int run(const struct invocation *invocation)
{
	SCOPED(review_release) struct review review = REVIEW_NONE(invocation);
	struct error error, unremoved;

	if (!review_open(&review, DRAFT_READ, &error) || !review_choose(&review, &error))
		return command_fail(STATUS_FAILED, &error);

	const char *objects =
		draft_path(&review.draft, arena_format(&review.draft.arena, "objects-%d", getpid()));
	bool is_whole = print_all(&review, objects, &error);
	fflush(stdout);
	if (!tree_remove(objects, &unremoved))
		notice("%s", unremoved.text);
	return is_whole ? STATUS_DONE : command_fail(STATUS_FAILED, &error);
}

static const struct option_spec options[] = {
	{.name = "names", .help = "list the changes without their content"},
};

const struct command draft_diff_command = {
	.name = "draft diff",
	.arguments = "NAME [PATH ...]",
	.least_arguments = 1,
	.most_arguments = SIZE_MAX,
	.summary = "show what a draft has changed",
	.description = "Lists every file that differs from the project's, ignored files too, and the\n"
				   "draft's commits. Then it shows the content. Files that your tools would run\n"
				   "come first. With paths, it shows only the changes there.",
	.example = "keymoat draft diff refactor | less",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
