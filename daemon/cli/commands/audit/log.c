/* `keymoat log`: prints recorded calls, and can follow the log. */
#include "daemon/audit/show/view.h"
#include "daemon/cli/commands/audit/log_input.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	FOLLOW_INTERVAL = 100
};

struct listing {
	bool json;
	struct audit_columns columns;
};

static bool print_new_calls(struct log_input *input, struct listing *listing, struct error *error)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX);
	const struct audit_entry *call;

	while (!ferror(stdout)) {
		enum audit_step step = log_input_next(input, &call, error);

		if (step != AUDIT_STEP_CALL)
			return step == AUDIT_STEP_NONE;
		if (listing->json)
			audit_view_json(&line, call);
		else
			audit_view_text(&line, call, &listing->columns);
		progress_clear(&input->progress);
		command_print(buffer_slice(&line));
		buffer_truncate(&line, 0);
	}
	return true;
}

/* Returns false once the output is closed, so that `log -f | head` ends without another call. */
static bool wait_for_more(void)
{
	struct pollfd output = {.fd = STDOUT_FILENO};

	return fflush(stdout) == 0 && !ferror(stdout) && poll(&output, 1, FOLLOW_INTERVAL) <= 0;
}

static bool choose_colour(const char *when, bool *coloured, struct error *error)
{
	const char *terminal = getenv("TERM");

	if (!when || strcmp(when, "auto") == 0) {
		*coloured = isatty(STDOUT_FILENO) && !slice_of(getenv("NO_COLOR")).length &&
		            !slice_equal(slice_of(terminal), SLICE("dumb"));
		return true;
	}
	*coloured = strcmp(when, "always") == 0;
	return *coloured || strcmp(when, "never") == 0 ||
	       error_set(error, "--color takes auto, always or never, not \"%s\"", when);
}

static int run(const struct invocation *invocation)
{
	struct listing listing = {.json = invocation_has(invocation, "json")};
	SCOPED(log_input_release) struct log_input input = {0};
	struct error error;

	if (!choose_colour(invocation_value(invocation, "color"), &listing.columns.coloured, &error) ||
	    !log_input_open(&input, invocation, &error))
		return command_fail(STATUS_USAGE, &error);
	input.follow = invocation_has(invocation, "follow");
	do {
		if (!print_new_calls(&input, &listing, &error))
			return command_fail(STATUS_FAILED, &error);
	} while (input.follow && wait_for_more());
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "follow", .letter = 'f', .help = "keep running, and show each call as it ends"},
	{.name = "json", .help = "one JSON object a line"},
	{.name = "color", .value = "WHEN", .help = "auto (on a terminal), always or never"},
	LOG_INPUT_OPTIONS,
};

const struct command log_command = {
	.name = "log",
	.summary = "list the recorded calls",
	.description =
		"Lists the calls in the audit log, oldest first: time in UTC, sandbox, verdict,\n"
		"status, duration, method, URL and notes. It needs no running daemon.",
	.example = "keymoat log --sandbox coder --denied --since 1h",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
