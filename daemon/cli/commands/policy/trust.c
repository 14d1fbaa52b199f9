/* `keymoat trust`: shows what a project's .keymoat.yaml does, and stores it if the user agrees. */
#include "base/memory.h"
#include "daemon/cli/commands/policy/trust_effects.h"
#include "daemon/cli/config.h"
#include "daemon/state/project_file.h"
#include "policy/file/load.h"
#include "policy/file/overlay.h"
#include "policy/file/project.h"
#include "policy/warn/warn.h"

#include "base/os/question.h"
#include <stdio.h>
#include <unistd.h>

struct review {
	const struct invocation *invocation;
	struct project project;
	const char *path;
	struct project_file present, trusted;
	struct arena arena;
};

static void review_release(struct review *review)
{
	arena_release(&review->arena);
}

static void print_error(const struct error *error, void *unused)
{
	(void)unused;
	notice("%s", error->text);
}

static void print_warning(const char *source, const char *message, void *unused)
{
	if (slice_starts_with(slice_of(source), SLICE(POLICY_PROJECT_FILE ":")))
		warning_print(source, message, unused);
}

/* Loads the file as a run would, beside the user's configuration. Prints every error. */
static struct policy *load(const struct review *review)
{
	SCOPED(buffer_release) struct buffer overlay = buffer_growing(SIZE_MAX / 2);
	SCOPED(policy_input_release) struct policy_input input = {0};
	struct error error;
	SCOPED(memory_release) char *config = config_locate(review->invocation, &error);

	overlay_add(&overlay, OVERLAY_NEW_SANDBOX, SLICE("of_this_project"));
	overlay_add_project(&overlay, review->path, review->present.text);
	input.overlay = buffer_slice(&overlay);
	if (policy_input_read(&input, config, &error))
		return policy_check(&input, print_error, NULL);
	print_error(&error, NULL);
	return NULL;
}

static struct word_list effects_of(struct review *review, struct project_file file)
{
	struct error ignored;
	const struct node *root = project_parse(file.text, review->path, &review->arena, &ignored);

	return root ? trust_effects(root, &review->arena) : (struct word_list){0};
}

/* Prints the lines that `known` lacks under a heading, and returns whether there were any. */
static bool print_new(const char *heading, struct word_list lines, struct word_list known)
{
	SCOPED(table_release) struct table seen = {0};
	bool has_any = false;

	for (size_t i = 0; i < known.count; i++)
		table_put(&seen, slice_of(known.words[i]), &seen);
	for (size_t i = 0; i < lines.count; i++) {
		if (!table_add(&seen, slice_of(lines.words[i]), &seen))
			continue;
		if (!has_any)
			puts(heading);
		has_any = true;
		fputs("  ", stdout);
		command_print_escaped(lines.words[i]);
		putchar('\n');
	}
	return has_any;
}

static void print_effects(struct review *review)
{
	struct word_list now = effects_of(review, review->present);
	struct word_list before = effects_of(review, review->trusted);
	bool is_same = project_file_equal(review->present, review->trusted);

	command_print_escaped(review->path);
	if (is_same || !review->trusted.exists) {
		puts(is_same ? " is trusted." : " is not trusted yet.");
		if (!print_new(is_same ? "It does this:" : "It would:", now, (struct word_list){0}))
			puts("It sets nothing.");
		return;
	}
	puts(review->present.exists ? " has changed since you trusted it." : " is gone.");

	bool adds = print_new("It would now also:", now, before);
	if (!print_new("It would no longer:", before, now) && !adds)
		puts("Only its comments, order or layout differ.");
}

static bool is_accepted(const struct review *review)
{
	if (invocation_has(review->invocation, "yes"))
		return true;
	fflush(stdout);
	if (!question_can_ask(stdout)) {
		notice("nothing was accepted: run this in a terminal, or add --yes");
		return false;
	}
	if (question_ask(stdout, "Accept this?", false))
		return true;
	notice("nothing was accepted");
	return false;
}

static int store(const struct review *review, struct project_file file)
{
	struct error error;

	if (!project_file_trust(&review->project, file, &error))
		return command_fail(STATUS_FAILED, &error);
	puts(file.exists ? "Trusted." : "No file is trusted for this project now.");
	return STATUS_DONE;
}

static int review_file(struct review *review)
{
	struct error error;

	if (!project_file_read(&review->project, &review->arena, &review->present, &error))
		return command_fail(STATUS_USAGE, &error);
	if (!project_file_read_trusted(&review->project, &review->arena, &review->trusted, &error))
		return command_fail_with(STATUS_FAILED, "%s; remove it with `keymoat trust --revoke`",
		                         error.text);
	if (!review->present.exists && !review->trusted.exists)
		return command_fail_with(STATUS_USAGE, "there is no %s", review->path);

	SCOPED(policy_release) struct policy *policy = load(review);
	if (!policy)
		return STATUS_USAGE;
	print_effects(review);
	trust_print_secrets(policy->private_sandbox);
	fflush(stdout);
	policy_warn(policy, print_warning, NULL);
	if (project_file_equal(review->present, review->trusted))
		return STATUS_DONE;
	return is_accepted(review) ? store(review, review->present) : STATUS_FAILED;
}

static int run(const struct invocation *invocation)
{
	SCOPED(review_release) struct review review = {.invocation = invocation};
	struct error error;
	SCOPED(memory_release) char *state = config_state(invocation, &error);
	SCOPED(memory_release) char *work = getcwd(NULL, 0);

	if (!state)
		return command_fail(STATUS_USAGE, &error);
	if (!work)
		return command_fail_with(STATUS_FAILED, "cannot find the working folder");
	review.project = (struct project){state, project_find_root(state, work, &review.arena)};
	review.path = project_file_path(&review.project, &review.arena);
	if (invocation_has(invocation, "revoke"))
		return store(&review, (struct project_file){0});
	return review_file(&review);
}

static const struct option_spec options[] = {
	{.name = "yes", .help = "accept without asking", .letter = 'y'},
	{.name = "revoke", .help = "stop using this project's file"},
};

const struct command trust_command = {
	.name = "trust",
	.summary = "review and accept this project's " POLICY_PROJECT_FILE,
	.description =
		"Shows what the project's " POLICY_PROJECT_FILE " would allow, or what has changed\n"
		"since you accepted it, and asks whether to accept it. Runs use only the copy\n"
		"that you accepted. Exits with 1 if you do not, and with 2 for a wrong file.",
	.example = "keymoat trust && keymoat run --project -- make test",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
