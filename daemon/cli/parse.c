#include "daemon/cli/parse.h"

#include "base/memory.h"
#include "base/text/spelling.h"

#include <stdlib.h>

static const struct option_spec common_options[] = {
	{.name = "config", .letter = 'c', .value = "FILE", .help = "the configuration file"},
	{.name = "help", .letter = 'h', .help = "show this help"},
};

static const struct option_spec program_options[] = {
	{.name = "version", .letter = 'V', .help = "show the version"},
};

const struct option_spec *command_option(const struct command *command, size_t index)
{
	const struct option_spec *own = command ? command->options : program_options;
	size_t own_count = command ? command->option_count : COUNT_OF(program_options);

	if (index < own_count)
		return &own[index];
	return index - own_count < COUNT_OF(common_options) ? &common_options[index - own_count] : NULL;
}

/* Returns the number of words in `name`, or 0 if `words` does not start with them. */
static size_t match_name(const char *name, const char *const *words)
{
	struct slice rest = slice_of(name), part;
	size_t count = 0;

	for (; rest.length; count++) {
		slice_cut(&rest, ' ', &part);
		if (!words[count] || !slice_equal(part, slice_of(words[count])))
			return 0;
	}
	return count;
}

const struct command *command_find(const struct command *const *table, const char *const *words,
                                   size_t *used, struct error *error)
{
	struct spelling spelling = {.typed = slice_of(words[0])};
	const struct command *found = NULL;

	*used = 0;
	for (; *table; table++) {
		size_t count = match_name((*table)->name, words);

		spelling_offer(&spelling, (*table)->name);
		if (count > *used) {
			*used = count;
			found = *table;
		}
	}
	if (!found && spelling.nearest)
		error_write(error, "unknown command \"%s\"; did you mean \"%s\"?", words[0],
		            spelling.nearest);
	else if (!found)
		error_write(error, "unknown command \"%s\"", words[0]);
	return found;
}

const struct option_spec *command_find_option(const struct command *command, struct slice written,
                                              struct error *error)
{
	struct slice name = slice_skip(written, 1);
	bool is_long = slice_take_prefix(&name, SLICE("-"));
	struct spelling spelling = {.typed = name};
	const struct option_spec *spec;

	for (size_t i = 0; (spec = command_option(command, i)); i++) {
		if (slice_equal(name, is_long ? slice_of(spec->name) : slice_make(&spec->letter, 1)))
			return spec;
		spelling_offer(&spelling, spec->name);
	}

	const char *hint =
		command && command->own_arguments ? " (the program's own options go after --)" : "";
	if (spelling.nearest)
		error_write(error, "unknown option %.*s%s; did you mean --%s?", SLICE_ARGS(written), hint,
		            spelling.nearest);
	else
		error_write(error, "unknown option %.*s%s", SLICE_ARGS(written),
		            command ? hint : " before the command");
	return NULL;
}

/* Returns how many words the option uses, or 0 after an error. */
static size_t take_option(struct invocation *invocation, const char *const *words,
                          struct error *error)
{
	struct slice rest = slice_of(words[0]), written;
	bool attached = slice_cut(&rest, '=', &written);
	const struct option_spec *spec = command_find_option(invocation->command, written, error);

	if (!spec)
		return 0;

	const char *value = attached ? words[0] + written.length + 1 : spec->value ? words[1] : NULL;
	if (attached && !spec->value)
		return error_set(error, "--%s takes no value", spec->name);
	if (spec->value && (!value || !value[0]))
		return error_set(error, "%.*s needs a value: %s", SLICE_ARGS(written), spec->value);
	if (spec->value && !spec->repeatable && invocation_has(invocation, spec->name))
		return error_set(error, "--%s is given twice", spec->name);
	invocation->options[invocation->option_count++] = (struct option_use){spec, value};
	return spec->value && !attached ? 2 : 1;
}

static bool check_arguments(const struct invocation *invocation, struct error *error)
{
	const struct command *command = invocation->command;

	if (!command || invocation_has(invocation, "help") || invocation_has(invocation, "version"))
		return true;
	if (invocation->argument_count < command->least_arguments)
		return error_set(error, "%s needs %s", command->name, command->arguments);
	if (invocation->argument_count > command->most_arguments)
		return error_set(error, "unexpected argument \"%s\"",
		                 invocation->arguments[command->most_arguments]);
	return true;
}

bool invocation_is_in_program(const struct invocation *invocation)
{
	const struct command *command = invocation->command;

	return command && command->wrapper_status &&
	       invocation->argument_count > command->own_arguments;
}

bool invocation_parse(struct invocation *invocation, const struct command *const *table,
                      const char *const *words, struct error *error)
{
	size_t count = 0;
	bool options_ended = false;

	while (words[count])
		count++;
	*invocation = (struct invocation){
		.arguments = memory_new(count + 1, sizeof(const char *)),
		.options = memory_new(count, sizeof(struct option_use)),
	};
	while (*words) {
		const char *word = *words;
		size_t used = 1;

		if (!options_ended && strcmp(word, "--") == 0)
			options_ended = true;
		else if (!options_ended && word[0] == '-' && word[1])
			used = take_option(invocation, words, error);
		else if (!invocation->command)
			invocation->command = command_find(table, words, &used, error);
		else
			invocation->arguments[invocation->argument_count++] = word;
		if (!used)
			return false;
		options_ended |= invocation_is_in_program(invocation);
		words += used;
	}
	return check_arguments(invocation, error);
}

void invocation_release(struct invocation *invocation)
{
	free(invocation->arguments);
	free(invocation->options);
}
