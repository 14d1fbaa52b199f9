/* `keymoat console`: serves the web console. */
#include "daemon/console/console.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/cli/commands/audit/log_input.h"
#include "daemon/cli/config.h"

static bool read_endpoint(const char *text, struct endpoint *endpoint, struct error *error)
{
	if (endpoint_parse(slice_of(text ? text : "127.0.0.1"), endpoint) &&
	    address_is_loopback(&endpoint->address)) {
		endpoint->address = address_unmap(&endpoint->address);
		return true;
	}
	return error_set(error,
	                 "--listen takes a loopback address such as 127.0.0.1:7411, not \"%s\"; "
	                 "from another machine, use `ssh -L`",
	                 text);
}

static int run(const struct invocation *invocation)
{
	SCOPED(log_input_release) struct log_input input = {0};
	struct endpoint endpoint;
	struct error error;

	if (!read_endpoint(invocation_value(invocation, "listen"), &endpoint, &error) ||
	    !log_input_open(&input, invocation, &error))
		return command_fail(STATUS_USAGE, &error);

	SCOPED(memory_release) char *state = config_state(invocation, &error);
	if (!state)
		return command_fail(STATUS_USAGE, &error);
	if (!input.filter.since)
		input.filter.since = clock_wall() - DAY;
	if (!console_serve(state, &endpoint, &input.filter, &error))
		return command_fail(STATUS_FAILED, &error);
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "listen", .value = "ADDRESS", .help = "on loopback; by default 127.0.0.1, any port"},
	{.name = "since", .value = "WHEN", .help = "where the page begins: 15m, 7d; by default 1d"},
	LOG_INPUT_OPTION_SANDBOX,
};

const struct command console_command = {
	.name = "console",
	.summary = "watch calls and decide held ones in a browser",
	.description = "Serves a live page on loopback, and prints a link to it that works once. The\n"
				   "page shows calls, a timeline, a map of sandboxes to hosts, findings and held\n"
				   "calls. Only the last need a running daemon.",
	.example = "keymoat console --since 1h",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
