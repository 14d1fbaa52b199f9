#include "daemon/cli/manual.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/cli/help.h"
#include "daemon/cli/parse.h"

static const char overview_ending[] =
	".SH EXIT STATUS\n"
	".TP\n0\nDone, or yes.\n"
	".TP\n1\nFailed, or no.\n"
	".TP\n2\nWrong usage, or a wrong configuration.\n"
	".SH FILES\n"
	"The configuration is the first of: the file given with \\fB\\-c\\fR,\n"
	".BR $KEYMOAT_CONFIG ,\n"
	".I keymoat/keymoat.yaml\n"
	"in the XDG configuration folder, and\n"
	".IR /etc/keymoat/keymoat.yaml .\n"
	".PP\n"
	"Keys and the audit log are in the folder that its \\fBstate\\fR names, or else in\n"
	".I keymoat\n"
	"in the XDG state folder.\n"
	".SH SEE ALSO\n"
	".BR keymoat.yaml (5)\n"
	".PP\n"
	"The whole manual is installed with the program, in\n"
	".IR share/doc/keymoat .\n";

/* Adds text, escaped for roff. Text between backquotes becomes bold. */
static void add_text(struct buffer *out, const char *text)
{
	bool is_code = false;

	for (const char *at = text; *at; at++) {
		if (*at == '.' && (at == text || at[-1] == '\n'))
			buffer_add(out, SLICE("\\&"));
		switch (*at) {
		case '`':
			is_code = !is_code;
			buffer_add(out, is_code ? SLICE("\\fB") : SLICE("\\fR"));
			break;
		case '\\':
			buffer_add(out, SLICE("\\e"));
			break;
		case '-':
			buffer_add(out, SLICE("\\-"));
			break;
		case '\'':
			buffer_add(out, SLICE("\\(aq"));
			break;
		default:
			buffer_add(out, slice_make(at, 1));
		}
	}
}

static void add_line(struct buffer *out, const char *before, const char *text)
{
	buffer_add(out, slice_of(before));
	add_text(out, text);
	buffer_add_byte(out, '\n');
}

/* Returns the name of the command's page, or of the main page if `command` is NULL. */
static char *page_name(const struct command *command)
{
	char *name = memory_format("keymoat%s%s", command ? " " : "", command ? command->name : "");

	for (char *space = name; (space = strchr(space, ' '));)
		*space = '-';
	return name;
}

static void add_heading(struct buffer *out, const struct command *command, const char *summary)
{
	SCOPED(memory_release) char *name = page_name(command);

	buffer_add(out, SLICE(".TH "));
	for (const char *at = name; *at; at++)
		buffer_format(out, "%c", ascii_upper(*at));
	buffer_add(out, SLICE(" 1 \"\" \"keymoat " KEYMOAT_VERSION "\"\n.SH NAME\n"));
	add_text(out, name);
	add_line(out, " \\- ", summary);
}

static void add_options(struct buffer *out, const struct command *command)
{
	const struct option_spec *spec;

	buffer_add(out, SLICE(".SH OPTIONS\n"));
	for (size_t i = 0; (spec = command_option(command, i)); i++) {
		buffer_add(out, SLICE(".TP\n"));
		if (spec->letter)
			buffer_format(out, "\\fB\\-%c\\fR, ", spec->letter);
		buffer_add(out, SLICE("\\fB\\-\\-"));
		add_text(out, spec->name);
		if (spec->value) {
			buffer_add(out, SLICE("\\fR \\fI"));
			add_text(out, spec->value);
		}
		add_line(out, "\\fR\n", spec->help);
		if (spec->repeatable)
			buffer_add(out, SLICE("(may be repeated)\n"));
	}
}

static void add_overview(struct buffer *out)
{
	add_heading(out, NULL, "egress proxy and credential broker for AI agents");
	buffer_add(out, SLICE(".SH SYNOPSIS\n.B keymoat\nCOMMAND [OPTIONS] [ARGUMENTS]\n"));
	add_line(out, ".SH DESCRIPTION\n", HELP_DESCRIPTION);
	buffer_add(out, SLICE(".SH COMMANDS\n"));
	for (const struct command *const *command = commands; *command; command++) {
		SCOPED(memory_release) char *name = page_name(*command);
		buffer_add(out, SLICE(".TP\n.BR "));
		add_text(out, name);
		add_line(out, " (1)\n", (*command)->summary);
	}
	add_options(out, NULL);
	buffer_add(out, slice_of(overview_ending));
}

static void add_command(struct buffer *out, const struct command *command)
{
	add_heading(out, command, command->summary);
	add_line(out, ".SH SYNOPSIS\n.B keymoat ", command->name);
	add_line(out, command->arguments ? "[OPTIONS] " : "[OPTIONS]",
	         command->arguments ? command->arguments : "");
	add_line(out, ".SH DESCRIPTION\n",
	         command->description ? command->description : command->summary);
	add_options(out, command);
	add_line(out, ".SH EXAMPLES\n.EX\n", command->example);
	buffer_add(out, SLICE(".EE\n.SH SEE ALSO\n.BR keymoat (1)\n"));
}

static bool write_page(const char *folder, const struct command *command, struct error *error)
{
	SCOPED(buffer_release) struct buffer page = buffer_growing(SIZE_MAX / 2);
	SCOPED(memory_release) char *name = page_name(command);
	SCOPED(memory_release) char *path = memory_format("%s/%s.1", folder, name);

	if (command)
		add_command(&page, command);
	else
		add_overview(&page);
	return file_replace(path, buffer_slice(&page), 0644, error);
}

bool manual_write(const char *folder, struct error *error)
{
	if (!file_make_folders(folder, 0755, error))
		return false;
	for (const struct command *const *command = commands; *command; command++)
		if (!write_page(folder, *command, error))
			return false;
	return write_page(folder, NULL, error);
}
