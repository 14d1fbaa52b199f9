/* The parser of command lines. It prints nothing. */
#pragma once

#include "daemon/cli/command.h"

/*
 * `words` excludes the program's name. Both `words` and `table` end with NULL. Options may appear
 * anywhere before `--`, but only the common options may precede the command. The invocation's
 * `command` stays NULL if the words name none. Release the invocation even after a failure.
 */
MUST_USE bool invocation_parse(struct invocation *invocation, const struct command *const *table,
                               const char *const *words, struct error *error);
void invocation_release(struct invocation *invocation);

/* Finds the command that the first one or two words name, and sets `*used` to their number. */
MUST_USE const struct command *command_find(const struct command *const *table,
                                            const char *const *words, size_t *used,
                                            struct error *error);

/*
 * Returns the option at `index`, counting the command's own options and then the common ones, or
 * NULL past the last. A NULL `command` selects the options of the program itself.
 */
const struct option_spec *command_option(const struct command *command, size_t index);

/* Finds the option that `written` spells as "--name" or "-x". */
MUST_USE const struct option_spec *command_find_option(const struct command *command,
                                                       struct slice written, struct error *error);

/* Whether the arguments have reached those of a wrapped program, which ends keymoat's options. */
bool invocation_is_in_program(const struct invocation *invocation);
