/* `keymoat help`: prints help, or writes the man pages. */
#include "daemon/cli/help.h"
#include "daemon/cli/manual.h"
#include "daemon/cli/parse.h"

static int run(const struct invocation *invocation)
{
	const char *folder = invocation_value(invocation, "man");
	const struct command *command = NULL;
	struct error error;
	size_t used;

	if (folder && invocation->argument_count)
		return command_fail_with(STATUS_USAGE,
		                         "--man writes the pages of all commands, so name none");
	if (folder)
		return manual_write(folder, &error) ? STATUS_DONE : command_fail(STATUS_FAILED, &error);
	if (invocation->argument_count) {
		command = command_find(commands, invocation->arguments, &used, &error);
		if (!command)
			return command_fail(STATUS_USAGE, &error);
	}
	help_print(stdout, command);
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "man", .value = "FOLDER", .help = "write it all there, as man pages"},
};

const struct command help_command = {
	.name = "help",
	.arguments = "[COMMAND]",
	.most_arguments = 2,
	.summary = "show how to use a command",
	.description = "Lists the commands, or shows the options of one with an example.",
	.example = "keymoat help log",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
