/* The text of --help, generated from the table of commands. */
#pragma once

#include "daemon/cli/command.h"

#include <stdio.h>

#define HELP_DESCRIPTION                                                                           \
	"keymoat is the way out of a sandbox. It passes only the calls that you allow,\n"              \
	"puts in the secrets that the sandbox never sees, and records every call."

/* Prints the command's help, or the overview of all commands if `command` is NULL. */
void help_print(FILE *stream, const struct command *command);
