#include "daemon/cli/complete.h"

#include "base/memory.h"
#include "daemon/cli/config.h"
#include "daemon/cli/parse.h"
#include "policy/agents/builtin.h"

#include <stdio.h>

struct completion {
	struct invocation invocation; /* the finished words, as far as they could be parsed */
	const char *const *words;     /* the finished words */
	size_t count;
	struct slice typed; /* the start of the word under the cursor */
};

static void offer(const struct completion *completion, struct slice choice, const char *description)
{
	if (slice_starts_with(choice, completion->typed))
		printf("%.*s%s%s\n", SLICE_ARGS(choice), description ? "\t" : "",
		       description ? description : "");
}

/* Offers the second word of each command in `group`, or for NULL the first word of each command. */
static void offer_commands(const struct completion *completion, const char *group)
{
	struct slice last = {0};

	for (const struct command *const *command = commands; *command; command++) {
		struct slice second = slice_of((*command)->name), first;
		bool has_two = slice_cut(&second, ' ', &first);

		if (group && has_two && slice_equal(first, slice_of(group)))
			offer(completion, second, (*command)->summary);
		else if (!group && !slice_equal(first, last))
			offer(completion, first, has_two ? NULL : (*command)->summary);
		last = first;
	}
}

static void offer_options(const struct completion *completion)
{
	const struct option_spec *spec;

	for (size_t i = 0; (spec = command_option(completion->invocation.command, i)); i++) {
		SCOPED(memory_release) char *spelled = memory_format("--%s", spec->name);
		if (spec->repeatable || !invocation_has(&completion->invocation, spec->name))
			offer(completion, slice_of(spelled), spec->help);
	}
}

static void offer_sandboxes(const struct completion *completion)
{
	struct error ignored;
	SCOPED(policy_release) struct policy *policy = config_load(&completion->invocation, &ignored);

	for (size_t i = 0; policy && i < policy->sandbox_count; i++)
		offer(completion, slice_of(policy->sandboxes[i].name), NULL);
}

static void offer_services(const struct completion *completion)
{
	struct error ignored;
	SCOPED(policy_release)
	struct policy *catalogue = config_load_catalogue(&completion->invocation, &ignored);

	for (size_t i = 0; catalogue && i < catalogue->service_count; i++)
		offer(completion, slice_of(catalogue->services[i].name), NULL);
}

/* Chooses what to offer by the value's `name` in the help, such as FILE or SANDBOX. */
static void offer_value(const struct completion *completion, struct slice name)
{
	slice_take_prefix(&name, SLICE("["));
	name = slice_head(name, slice_find(name, SLICE("]")));
	if (slice_is_listed(name, "FILE FOLDER PATH"))
		puts(":files");
	else if (slice_equal(name, SLICE("SANDBOX")))
		offer_sandboxes(completion);
	else if (slice_starts_with(name, SLICE("SERVICE")))
		offer_services(completion);
}

/* Returns false unless `written` is an option that takes a value. */
static bool offer_value_of(const struct completion *completion, struct slice written)
{
	struct error ignored;
	const struct option_spec *spec =
		slice_starts_with(written, SLICE("-")) && written.length > 1
			? command_find_option(completion->invocation.command, written, &ignored)
			: NULL;

	if (!spec || !spec->value)
		return false;
	offer_value(completion, slice_of(strcmp(spec->name, "sandbox") == 0 ? "SANDBOX" : spec->value));
	return true;
}

static void offer_argument(const struct completion *completion)
{
	const struct invocation *invocation = &completion->invocation;
	struct slice rest = slice_of(invocation->command->arguments), name = {0};

	if (invocation->command == &agent_command && invocation->argument_count == 0) {
		for (const struct builtin_agent *agent = builtin_agents; agent->name; agent++)
			offer(completion, slice_of(agent->name), NULL);
	} else if (invocation->command->wrapper_status) {
		puts(invocation->argument_count ? ":files" : ":programs");
	} else if (invocation->command == &help_command) {
		if (invocation->argument_count < help_command.most_arguments)
			offer_commands(completion, invocation->arguments[0]);
	} else {
		for (size_t i = 0; i <= invocation->argument_count; i++)
			slice_cut(&rest, ' ', &name);
		offer_value(completion, name);
	}
}

static bool have_options_ended(const struct completion *completion)
{
	const struct invocation *invocation = &completion->invocation;

	for (size_t i = 0; i < completion->count; i++)
		if (strcmp(completion->words[i], "--") == 0)
			return true;
	return invocation_is_in_program(invocation);
}

/* Returns false if the word under the cursor is neither an option nor an option's value. */
static bool offer_for_option(struct completion *completion, const char *previous)
{
	struct slice value = completion->typed, written;

	if (offer_value_of(completion, slice_of(previous)))
		return true;
	if (!slice_starts_with(completion->typed, SLICE("-")))
		return false;
	if (slice_cut(&value, '=', &written)) {
		completion->typed = value;
		offer_value_of(completion, written);
	} else {
		offer_options(completion);
	}
	return true;
}

static void offer_choices(struct completion *completion, bool is_understood)
{
	const struct invocation *invocation = &completion->invocation;
	const char *previous = completion->count ? completion->words[completion->count - 1] : NULL;

	if (!have_options_ended(completion) && offer_for_option(completion, previous))
		return;
	if (!invocation->command) {
		offer_commands(completion, is_understood ? NULL : previous);
		return;
	}
	/* A command can also be a group, as with "ca" and "ca rotate". */
	if (invocation->argument_count == 0)
		offer_commands(completion, invocation->command->name);
	offer_argument(completion);
}

void complete_print(const char *const *words)
{
	struct completion completion = {.words = words};
	struct error ignored;

	while (words[completion.count] && words[completion.count + 1])
		completion.count++;
	completion.typed = slice_of(words[completion.count]);

	SCOPED(memory_release)
	const char **finished = memory_new(completion.count + 1, sizeof *finished);
	for (size_t i = 0; i < completion.count; i++)
		finished[i] = words[i];
	offer_choices(&completion,
	              invocation_parse(&completion.invocation, commands, finished, &ignored));
	invocation_release(&completion.invocation);
}
