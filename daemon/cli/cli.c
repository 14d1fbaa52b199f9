#include "daemon/cli/cli.h"

#include "daemon/cli/complete.h"
#include "daemon/cli/help.h"
#include "daemon/cli/parse.h"

#include <errno.h>

static int dispatch(const char *const *words)
{
	if (words[0] && strcmp(words[0], COMPLETE_OPTION) == 0) {
		complete_print(words + 1);
		return STATUS_DONE;
	}

	SCOPED(invocation_release) struct invocation invocation = {0};
	struct error error;
	bool understood = invocation_parse(&invocation, commands, words, &error);
	const struct command *command = invocation.command;

	if (!understood) {
		notice("%s", error.text);
		fprintf(stderr, "Try `keymoat %s%s--help`.\n", command ? command->name : "",
		        command ? " " : "");
		return command && command->wrapper_status ? command->wrapper_status : STATUS_USAGE;
	}
	if (invocation_has(&invocation, "version")) {
		puts("keymoat " KEYMOAT_VERSION);
		return STATUS_DONE;
	}
	if (invocation_has(&invocation, "help")) {
		help_print(stdout, command);
		return STATUS_DONE;
	}
	if (!command) {
		help_print(stderr, NULL);
		return STATUS_USAGE;
	}
	return command->run(&invocation);
}

int cli_run(const char *const *words)
{
	int status = dispatch(words);

	errno = 0;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	return command_fail_with(STATUS_FAILED, "cannot write to standard output%s%s",
	                         errno ? ": " : "", errno ? strerror(errno) : "");
}
