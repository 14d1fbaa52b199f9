#include "daemon/cli/commands/sandboxes/attaching.h"

#include "base/json/writer.h"
#include "base/text/number.h"
#include "base/text/spelling.h"
#include "daemon/api/routes.h"
#include "daemon/sandbox/netns/netns_bind.h"

#include <limits.h>

size_t attaching_count_selectors(const struct invocation *invocation)
{
	return (size_t)invocation_has(invocation, "pid") + invocation_has(invocation, "netns") +
	       invocation_has(invocation, "container");
}

int attaching_select(const struct invocation *invocation, struct netns_target *target)
{
	const char *pid = invocation_value(invocation, "pid");
	const char *path = invocation_value(invocation, "netns");
	const char *container = invocation_value(invocation, "container");
	struct error error;
	uint64_t number = 0;
	bool found;

	if (pid && (!number_parse(slice_of(pid), INT_MAX, &number) || number == 0))
		return command_fail_with(STATUS_USAGE, "--pid takes the id of a process, not \"%s\"", pid);
	if (pid)
		found = netns_target_of_process(target, (pid_t)number, &error) ||
		        error_prefix(&error, "--pid %s", pid);
	else if (path)
		found =
			netns_target_of_path(target, path, &error) || error_prefix(&error, "--netns %s", path);
	else
		found = netns_target_of_container(target, container, &error) ||
		        error_prefix(&error, "--container %s", container);
	return found ? STATUS_DONE : command_fail(STATUS_FAILED, &error);
}

/* Skips the private daemon of a `run`, because the attachment would end when that run does. */
static bool takes_attachments(const json_t *daemon)
{
	return !json_is_true(json_object_get(daemon, "private")) &&
	       strcmp(daemon_text(daemon, "phase"), "stopping") != 0;
}

static bool has_sandbox(const json_t *daemon, struct spelling *wanted)
{
	const json_t *sandboxes = json_object_get(daemon, "sandboxes");

	for (size_t i = 0; i < json_array_size(sandboxes); i++) {
		const char *name = daemon_text(json_array_get(sandboxes, i), "name");
		if (slice_equal(slice_of(name), wanted->typed))
			return true;
		spelling_offer(wanted, name);
	}
	return false;
}

static int choose_daemon(const json_t *daemons, const char *sandbox, const json_t **chosen)
{
	struct spelling wanted = {.typed = slice_of(sandbox)};
	size_t serving = 0, fitting = 0;
	struct error error;

	for (size_t i = 0; i < json_array_size(daemons); i++) {
		const json_t *daemon = json_array_get(daemons, i);
		if (!takes_attachments(daemon))
			continue;
		serving++;
		if (has_sandbox(daemon, &wanted)) {
			fitting++;
			*chosen = daemon;
		}
	}
	if (fitting == 1)
		return STATUS_DONE;
	if (serving && !fitting) {
		spelling_write_error(&error, "sandbox", &wanted);
		return command_fail(STATUS_USAGE, &error);
	}
	if (fitting)
		notice("%zu daemons serve sandbox %s: give each its own `state`", fitting, sandbox);
	else
		notice("no daemon takes attachments; start one with `keymoat serve`");
	return STATUS_FAILED;
}

static int hand_over(const struct invocation *invocation, const json_t *daemon, const char *sandbox,
                     const struct netns_target *target, daemon_callback *report)
{
	SCOPED(netns_sockets_release) struct netns_sockets bound = {0};
	SCOPED(buffer_release) struct buffer body = buffer_growing(SIZE_MAX);
	int fds[NETNS_SOCKET_COUNT + 1] = {[NETNS_SOCKET_COUNT] = target->pidfd};
	struct error error;

	if (!netns_bind(target->netns, &bound, &error))
		return command_fail_with(STATUS_FAILED, "cannot attach: %s", error.text);
	if (!bound.redirected)
		notice("%s", bound.warning.text);
	memcpy(fds, bound.sockets, sizeof bound.sockets);
	jsonw_open(&body, NULL, '{');
	jsonw_text(&body, "sandbox", sandbox);
	jsonw_number(&body, "netns", bound.netns);
	if (target->pid)
		jsonw_number(&body, "pid", (uint64_t)target->pid);
	jsonw_close(&body, '}');

	struct daemon_request request = {
		.method = "POST",
		.path = API_ATTACHMENTS,
		.body = buffer_slice(&body),
		.fds = fds,
		.fd_count = target->pid ? NETNS_SOCKET_COUNT + 1 : NETNS_SOCKET_COUNT,
		.callback = report,
	};
	return daemon_ask(invocation, daemon, &request);
}

int attaching_attach(const struct invocation *invocation, const char *sandbox,
                     const struct netns_target *target, daemon_callback *report)
{
	SCOPED(json_decrefp) json_t *daemons = NULL;
	const json_t *daemon = NULL;
	int status = daemons_survey(invocation, &daemons);

	if (status == STATUS_DONE)
		status = choose_daemon(daemons, sandbox, &daemon);
	return status == STATUS_DONE ? hand_over(invocation, daemon, sandbox, target, report) : status;
}
