/*
 * How `log` and the `audit` commands read the log:
 *
 *	SCOPED(log_input_release) struct log_input input = {0};
 *	if (!log_input_open(&input, invocation, &error))
 *		return command_fail(STATUS_USAGE, &error);
 *	while ((step = log_input_next(&input, &call, &error)) == AUDIT_STEP_CALL)
 *		...
 */
#pragma once

#include "daemon/audit/read/filter.h"
#include "daemon/audit/read/reader.h"
#include "daemon/cli/command.h"
#include "daemon/cli/commands/audit/progress.h"

/* Rows for a command's table of options. An option that a command omits counts as not given. */
/* clang-format off */
#define LOG_INPUT_OPTION_SANDBOX \
	{.name = "sandbox", .value = "NAME", .help = "only this sandbox's calls"}
#define LOG_INPUT_OPTIONS_TIME \
	{.name = "since", .value = "WHEN", .help = "only from then on: 15m, 7d, 2027-01-15T08:00"}, \
	{.name = "until", .value = "WHEN", .help = "only before then"}
#define LOG_INPUT_OPTIONS \
	LOG_INPUT_OPTION_SANDBOX, \
	{.name = "host", .value = "HOST", .help = "only calls to this name or address"}, \
	{.name = "denied", .help = "only refused calls"}, \
	{.name = "secret", .value = "VAR", .help = "only calls that were given this secret"}, \
	{.name = "package", .value = "PACKAGE", .help = "only its downloads: npm:NAME@1.0", \
	 .repeatable = true}, \
	{.name = "label", .value = "KEY=VALUE", .help = "only sandboxes with this label", \
	 .repeatable = true}, \
	LOG_INPUT_OPTIONS_TIME
/* clang-format on */

struct log_input {
	/* These may be changed before the first log_input_next(), such as to set a default `since`. */
	struct audit_filter filter;
	bool follow;
	bool is_loose; /* see `struct audit_reader_options` */

	char *folder;
	struct store store; /* for the filter's packages */
	struct audit_reader *reader;
	struct progress progress;
	bool drained;
	struct audit_progress_hook hook;
};

/* Reads the options and finds the audit folder. After a failure, exit with STATUS_USAGE. */
MUST_USE bool log_input_open(struct log_input *input, const struct invocation *invocation,
                             struct error *error);

/*
 * Gives the next call that passes the filter, oldest first. The call is valid until `input` is next
 * used. Calling this again after AUDIT_STEP_NONE looks for new calls, which `follow` needs. After a
 * failure, exit with STATUS_FAILED. On a terminal, a progress line stays visible while calls are
 * returned, so call progress_clear() before printing.
 */
MUST_USE enum audit_step log_input_next(struct log_input *input, const struct audit_entry **call,
                                        struct error *error);

/*
 * Returns the part of the period from `since` to `until` that the log covers, or zeros if there is
 * none. Call this after the last call, and only if `filter.sandbox` is empty.
 */
struct audit_span log_input_span(const struct log_input *input);

void log_input_release(struct log_input *input);

/* For --strict, which must not pass because it read the wrong log. */
#define LOG_INPUT_NO_CALL "no call was read, so --strict fails; check `state` and the filters"
