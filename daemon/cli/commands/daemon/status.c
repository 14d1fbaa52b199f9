/* `keymoat status`: prints the status of each running daemon. */
#include "daemon/api/routes.h"
#include "daemon/cli/daemons.h"
#include "policy/sandboxes/limits.h"

#include <stdio.h>

static void print_worker(const json_t *worker)
{
	printf("pid %lld%s", daemon_number(worker, "pid"),
	       json_is_true(json_object_get(worker, "leaving")) ? ", finishing its calls" : "");
}

static void print_listener(const json_t *listener)
{
	const char *owner = daemon_text(listener, "sandbox");

	printf("%s %s, %s%s", daemon_text(listener, "kind"), daemon_text(listener, "address"),
	       *owner ? "for " : "shared", owner);
}

static void print_amount(long long amount, bool in_bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	double scaled = (double)amount;
	size_t unit = 0;

	for (; in_bytes && scaled >= 1024 && unit + 1 < COUNT_OF(units); unit++)
		scaled /= 1024;
	if (in_bytes)
		printf("%.4g %s", scaled, units[unit]);
	else
		printf("%lld", amount);
}

/* The limit on names is always set, so it is shown only once it is in use. */
static void print_use(const json_t *use, enum limit limit)
{
	const struct limit_info *info = limit_info(limit);
	long long used = daemon_number(use, "used");
	long long seconds = (daemon_number(use, "resets_in_ms") + 999) / 1000;

	if (!use || (limit == LIMIT_WILDCARD_NAMES && used == 0))
		return;
	printf("\n  %-13s %-14s ", "", info->name);
	print_amount(used, info->in_bytes);
	printf(" of ");
	print_amount(daemon_number(use, "limit"), info->in_bytes);
	if (used)
		printf(", renewed in %lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static void print_sandbox(const json_t *sandbox)
{
	long long count = daemon_number(sandbox, "connections");

	printf("%s, %lld connection%s", daemon_text(sandbox, "name"), count, count == 1 ? "" : "s");
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		print_use(json_object_get(json_object_get(sandbox, "limits"), limit_info(limit)->name),
		          limit);
}

static void print_attachment(const json_t *attachment)
{
	printf("%s, for %s, netns %lld", daemon_text(attachment, "id"),
	       daemon_text(attachment, "sandbox"), daemon_number(attachment, "netns"));
	if (daemon_number(attachment, "pid"))
		printf(", pid %lld", daemon_number(attachment, "pid"));
}

static void print_secret(const json_t *secret)
{
	const char *fault = daemon_text(secret, "error"), *expires = daemon_text(secret, "expires");
	const char *state = *fault ? "available, but its refresh failed: " : "available";

	if (!json_is_true(json_object_get(secret, "available")))
		state = "unavailable: ";
	if (json_is_true(json_object_get(secret, "expired")))
		printf("%s, expired at %s", daemon_text(secret, "name"), expires);
	else
		printf("%s, %s%s%s%s", daemon_text(secret, "name"), state, fault, *expires ? " until " : "",
		       expires);
}

static int print_status(const struct invocation *invocation, const struct daemon_answer *answer)
{
	static const struct {
		const char *key;
		void (*print)(const json_t *item);
	} lists[] = {
		{"workers", print_worker},    {"listeners", print_listener},
		{"sandboxes", print_sandbox}, {"attachments", print_attachment},
		{"secrets", print_secret},
	};
	const json_t *daemon = answer->json;
	const char *config = daemon_text(daemon, "config");

	if (invocation_has(invocation, "json")) {
		command_print(answer->text);
		putchar('\n');
		return STATUS_DONE;
	}
	printf("keymoat %s, pid %lld, %s%s, started %s\n", daemon_text(daemon, "version"),
	       daemon_number(daemon, "pid"),
	       json_is_true(json_object_get(daemon, "private")) ? "private, " : "",
	       daemon_text(daemon, "phase"), daemon_text(daemon, "started"));
	printf("  %-11s %s, policy %s\n", "config", *config ? config : "none",
	       daemon_text(daemon, "policy"));
	if (*daemon_text(daemon, "run")) {
		printf("  %-11s %s, in ", "run", daemon_text(daemon, "run"));
		command_print_escaped(daemon_text(daemon, "project"));
		putchar('\n');
	}
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const json_t *items = json_object_get(daemon, lists[i].key);
		for (size_t j = 0; j < json_array_size(items); j++) {
			printf("  %-11s ", j ? "" : lists[i].key);
			lists[i].print(json_array_get(items, j));
			putchar('\n');
		}
	}
	return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
	return daemons_ask(invocation,
	                   &(struct daemon_request){"GET", API_STATUS, .callback = print_status});
}

static const struct option_spec options[] = {
	{.name = "json", .help = "one JSON object for each daemon"},
};

const struct command status_command = {
	.name = "status",
	.summary = "show what is running",
	.description =
		"Shows each daemon on the state folder: its workers, listeners, sandboxes, their\n"
		"use of each limit, and why a secret cannot be read.\n"
		"The exit status is 1 if none runs.",
	.example = "keymoat status --json | jq .secrets",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
