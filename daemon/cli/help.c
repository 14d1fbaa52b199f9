#include "daemon/cli/help.h"

#include "daemon/cli/parse.h"

static void print_options(FILE *stream, const struct command *command)
{
	const struct option_spec *spec;

	fputs("\nOptions:\n", stream);
	for (size_t i = 0; (spec = command_option(command, i)); i++) {
		char spelled[64];

		snprintf(spelled, sizeof spelled, "--%s %s", spec->name, spec->value ? spec->value : "");
		if (spec->letter)
			fprintf(stream, "  -%c, %-18s %s\n", spec->letter, spelled, spec->help);
		else
			fprintf(stream, "      %-18s %s\n", spelled, spec->help);
	}
}

static void print_example(FILE *stream, const char *example)
{
	fputs("\nExample:\n", stream);
	for (struct slice rest = slice_of(example), line; rest.length;) {
		slice_cut(&rest, '\n', &line);
		fprintf(stream, "  %.*s\n", SLICE_ARGS(line));
	}
}

static void print_overview(FILE *stream)
{
	fputs("Usage: keymoat COMMAND [OPTIONS] [ARGUMENTS]\n\n" HELP_DESCRIPTION "\n\nCommands:\n",
	      stream);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-14s %s\n", (*command)->name, (*command)->summary);
	print_options(stream, NULL);
	print_example(stream, "keymoat init\nkeymoat serve");
	fputs("\n`keymoat help COMMAND` says more about each.\n", stream);
}

void help_print(FILE *stream, const struct command *command)
{
	if (!command) {
		print_overview(stream);
		return;
	}
	fprintf(stream, "Usage: keymoat %s [OPTIONS]%s%s\n\n%s\n", command->name,
	        command->arguments ? " " : "", command->arguments ? command->arguments : "",
	        command->description ? command->description : command->summary);
	print_options(stream, command);
	print_example(stream, command->example);
}
