/*
 * The definition of a subcommand and of its parsed command line.
 *
 * Each command defines one `struct command` under commands/, which is declared at the end of this
 * header and listed in commands.c. A command prints its output to `stdout`, and its messages with
 * notice(). cli_run() checks `stdout` for errors once, after the command returns.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum exit_status {
	STATUS_DONE = 0,   /* success, or the answer is yes */
	STATUS_FAILED = 1, /* failure, or the answer is no */
	STATUS_USAGE = 2,  /* wrong usage, or a wrong configuration */
};

struct option_spec {
	const char *name;  /* without its dashes */
	const char *value; /* what help calls its value, or NULL if it takes none */
	const char *help;
	char letter; /* the short form, or 0 */
	bool repeatable;
};

struct option_use {
	const struct option_spec *spec;
	const char *value;
};

/* A parsed command line. The strings belong to `argv`. */
struct invocation {
	const struct command *command;
	const char **arguments; /* followed by NULL */
	size_t argument_count;
	struct option_use *options; /* in the order given */
	size_t option_count;
};

struct command {
	const char *name;      /* one word, or two such as "audit report" */
	const char *arguments; /* as help shows them, or NULL */
	size_t least_arguments, most_arguments;
	/*
	 * Nonzero for a command that runs another program, whose command line the arguments are.
	 * Wrong usage then exits with this status instead of STATUS_USAGE.
	 */
	int wrapper_status;
	size_t own_arguments;              /* those of such a command that come before the program's */
	const char *summary;               /* for the list of commands: no capital, no full stop */
	const char *description;           /* lines of at most 80 columns, with no final line end */
	const char *example;               /* in the same format as `description` */
	const struct option_spec *options; /* without the common --config and --help */
	size_t option_count;
	int (*run)(const struct invocation *invocation); /* returns the exit status */
};

bool invocation_has(const struct invocation *invocation, const char *option);

/* Returns the option's first value, or NULL. */
const char *invocation_value(const struct invocation *invocation, const char *option);

/* Prints the error, and returns `status`. */
int command_fail(enum exit_status status, const struct error *error);

/* Like command_fail(), with a printf() format and its arguments. */
#define command_fail_with(status, ...) (notice(__VA_ARGS__), (int)(status))

/* Writes to standard output. */
void command_print(struct slice bytes);

/* Prints text that a sandbox may have chosen, with its control characters escaped. */
void command_print_escaped(const char *text);

/* Every command in the order that help lists them, followed by NULL. */
extern const struct command *const commands[];

extern const struct command agent_command;
extern const struct command approve_command;
extern const struct command approved_command;
extern const struct command approved_rm_command;
extern const struct command attach_command;
extern const struct command audit_export_command;
extern const struct command audit_report_command;
extern const struct command audit_suggest_command;
extern const struct command audit_unused_command;
extern const struct command audit_replay_command;
extern const struct command audit_verify_command;
extern const struct command ca_command;
extern const struct command ca_rotate_command;
extern const struct command env_command;
extern const struct command check_command;
extern const struct command console_command;
extern const struct command detach_command;
extern const struct command draft_apply_command;
extern const struct command draft_diff_command;
extern const struct command draft_discard_command;
extern const struct command draft_list_command;
extern const struct command explain_command;
extern const struct command firewall_command;
extern const struct command grant_command;
extern const struct command grants_command;
extern const struct command help_command;
extern const struct command hook_command;
extern const struct command init_command;
extern const struct command log_command;
extern const struct command pending_command;
extern const struct command probe_command;
extern const struct command refuse_command;
extern const struct command reload_command;
extern const struct command revoke_command;
extern const struct command run_command;
extern const struct command sandbox_create_command;
extern const struct command sandbox_list_command;
extern const struct command sandbox_rm_command;
extern const struct command serve_command;
extern const struct command services_command;
extern const struct command status_command;
extern const struct command test_command;
extern const struct command tool_command;
extern const struct command trust_command;
