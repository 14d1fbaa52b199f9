/*
 * How `log` and the `audit` commands read the log:
 *
 *	SCOPED(log_input_release) struct log_input reading = {0};
 *	if (!log_input_open(&reading, invocation, &error))
 *		return command_fail(STATUS_USAGE, &error);
 *	while ((step = log_input_next(&reading, &call, &error)) == AUDIT_STEP_CALL)
 *		...
 */
#pragma once

#include "daemon/audit/read/filter.h"
#include "daemon/audit/read/reader.h"
#include "daemon/cli/command.h"
#include "daemon/cli/commands/audit/progress.h"

/* Rows for a command's table of options. It may list only some: the rest count as not given. */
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
	{.name = "label", .value = "KEY=VALUE", .help = "only sandboxes with this label", \
	 .repeatable = true}, \
	LOG_INPUT_OPTIONS_TIME
/* clang-format on */

struct log_input {
	/* These may be changed until the first log_input_next(), as for a default `filter.since`. */
	struct audit_filter filter;
	bool follow;
	bool is_loose; /* see audit_reader_loosen_order() */

	char *folder;
	struct audit_reader *reader;
	struct progress progress;
	bool drained;
	struct audit_pulse pulse;
};

/* Takes the options and finds the audit folder. A failure is STATUS_USAGE. */
MUST_USE bool log_input_open(struct log_input *input, const struct invocation *invocation,
                             struct error *error);

/*
 * The next call that passes the filter, oldest first, valid until the next use of `input`. After
 * AUDIT_STEP_NONE it looks for more, which is for `follow`. A failure is STATUS_FAILED.
 *
 * It shows progress on a terminal until it returns something other than a call. To print between
 * calls, first use progress_clear().
 */
MUST_USE enum audit_step log_input_next(struct log_input *input, const struct audit_entry **call,
                                        struct error *error);

/*
 * After the last call: the part of the time between `since` and `until` that lies between the
 * log's first record and its last. Both are 0 if there is none. Use no `filter.sandbox` with it.
 */
struct audit_span log_input_span(const struct log_input *input);

void log_input_release(struct log_input *input);
