/* `keymoat draft list` and `keymoat draft discard`. */
#include "base/os/clock.h"
#include "base/os/question.h"
#include "daemon/cli/commands/draft/review.h"

#include <stdio.h>

static int list(const struct invocation *invocation)
{
	SCOPED(review_release) struct review review = REVIEW_NONE(invocation);
	struct error error;

	if (!review_find_project(&review, &error))
		return command_fail(STATUS_FAILED, &error);

	const struct draft_summary *drafts = draft_list(&review.project, &review.draft.arena);
	int width = 0;
	for (const struct draft_summary *draft = drafts; draft->name; draft++)
		width = (int)size_max((size_t)width, strlen(draft->name));
	for (const struct draft_summary *draft = drafts; draft->name; draft++) {
		char storage[32];
		struct buffer time = buffer_fixed(storage, sizeof storage);

		clock_format(&time, draft->used);
		printf("%-*s  %.19sZ%s\n", width, draft->name, buffer_text(&time),
		       draft->is_busy ? "  in use" : "");
	}
	if (!drafts->name)
		notice("%s has no drafts", review.project.root);
	return STATUS_DONE;
}

static int discard(const struct invocation *invocation)
{
	SCOPED(review_release) struct review review = REVIEW_NONE(invocation);
	struct error error;

	if (!review_open(&review, DRAFT_CHANGE, &error))
		return command_fail(STATUS_FAILED, &error);
	if (!invocation_has(invocation, "yes") && question_can_ask(stderr) &&
	    !question_ask(stderr, "Delete the draft, with all that you have not applied?", false))
		return STATUS_FAILED;
	return draft_discard(&review.draft, &error) ? STATUS_DONE : command_fail(STATUS_FAILED, &error);
}

static const struct option_spec discard_options[] = {
	{.name = "yes", .help = "do not ask, even at a terminal", .letter = 'y'},
};

const struct command draft_list_command = {
	.name = "draft list",
	.summary = "list this project's drafts",
	.description = "Prints the name of each draft of this project, and when it was last used.",
	.example = "keymoat draft list",
	.run = list,
};

const struct command draft_discard_command = {
	.name = "draft discard",
	.arguments = "NAME",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "delete a draft",
	.description = "Deletes the draft, with every change and commit that you have not applied.",
	.example = "keymoat draft discard refactor",
	.options = discard_options,
	.option_count = COUNT_OF(discard_options),
	.run = discard,
};
