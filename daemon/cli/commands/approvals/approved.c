/* `keymoat approved` and `approved rm`: list and remove the rules that are kept for a project. */
#include "base/memory.h"
#include "daemon/cli/config.h"
#include "daemon/state/project_store.h"

#include <stdio.h>
#include <unistd.h>

static int list(const struct project *project, struct arena *arena)
{
	struct word_list rules;
	struct error error;

	if (!project_store_read(project, PROJECT_RULES, arena, &rules, &error))
		return command_fail(STATUS_FAILED, &error);
	if (rules.count == 0)
		notice("no rule is kept for %s", project->root);
	for (size_t i = 0; i < rules.count; i++) {
		command_print_escaped(rules.words[i]);
		putchar('\n');
	}
	return STATUS_DONE;
}

static int remove_rule(const struct project *project, const char *rule)
{
	struct error error;
	bool was_there;

	if (!project_store_remove(project, PROJECT_RULES, rule, &was_there, &error))
		return command_fail(STATUS_FAILED, &error);
	if (!was_there)
		return command_fail_with(STATUS_FAILED,
		                         "\"%s\" is not kept for %s; `keymoat approved` lists what is",
		                         rule, project->root);
	notice("removed; a run that has already started keeps the rule until it ends");
	return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(memory_release) char *work = getcwd(NULL, 0);
	struct error error;

	if (!work) {
		error_write_errno(&error, "cannot find the working folder");
		return command_fail(STATUS_FAILED, &error);
	}
	SCOPED(memory_release) char *state = config_state(invocation, &error);
	if (!state)
		return command_fail(STATUS_USAGE, &error);

	const struct project project = {state, project_find_root(state, work, &arena)};
	return invocation->argument_count ? remove_rule(&project, invocation->arguments[0])
	                                  : list(&project, &arena);
}

const struct command approved_command = {
	.name = "approved",
	.summary = "list the rules that are kept for this project",
	.description = "Lists the rules that `approve --always` has kept for the working folder's\n"
				   "project. Every run in the project allows them.",
	.example = "keymoat approved",
	.run = run,
};

const struct command approved_rm_command = {
	.name = "approved rm",
	.arguments = "RULE",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "remove a rule that is kept for this project",
	.description = "Removes one rule, written as `approved` prints it. Later runs do not get it.",
	.example = "keymoat approved rm 'GET docs.python.org'",
	.run = run,
};
