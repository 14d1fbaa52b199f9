/* `keymoat pending`: lists the requests that await approval, or asks about each. */
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/api/routes.h"
#include "daemon/cli/commands/approvals/pending_requests.h"
#include "policy/inspect/intent.h"

#include <poll.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#define POLL_INTERVAL (SECOND / 4)
/* Input typed this soon after a call appears was meant for something else, and is discarded. */
#define TYPE_AHEAD_TIME (SECOND / 2)
/* After a call has gone, an answer to it is discarded for this long. */
#define LATE_ANSWER_TIME (3 * SECOND)

enum {
	/* A daemon that is just ending may fail to answer, so one failure does not end --follow. */
	FAILURES_MAX = 3,
	/* A longer body can scroll the call out of a small pane, so the call is repeated below it. */
	SHORT_BODY_MAX = 80,
	/* A longer list of operations is left out of the question. */
	SHORT_OPERATION_MAX = 120
};

enum typing {
	TYPED_NOTHING,
	TYPED_LINE,
	TYPED_END
};

/* One answer to the question about a request. */
struct choice {
	char key;
	const char *label;
	struct approval_scope scope;
};

struct choices {
	struct choice items[5];
	size_t count;
};

/* Whether --run names a run that no daemon serves. */
static bool run_has_ended(const struct invocation *invocation)
{
	SCOPED(json_decrefp) json_t *daemons = NULL;
	const char *run = invocation_value(invocation, "run");

	return run && daemons_collect_if_any(invocation, API_STATUS, NULL, &daemons) == STATUS_DONE &&
	       !daemon_find(daemons, "run", run);
}

static void print(const struct invocation *invocation, const json_t *request)
{
	(invocation_has(invocation, "json") ? daemon_print_json : pending_request_print)(request);
}

/* Prints each request once, when it first appears. */
static int stream(const struct invocation *invocation)
{
	SCOPED(json_decrefp) json_t *seen = memory_require(json_object());

	for (int failures = 0; !run_has_ended(invocation); poll(NULL, 0, POLL_INTERVAL)) {
		SCOPED(json_decrefp) json_t *requests = NULL;
		SCOPED(json_decrefp) json_t *before = seen;
		int status = pending_requests_get(invocation, &requests);

		seen = memory_require(json_object());
		for (size_t i = 0; i < json_array_size(requests); i++) {
			const json_t *request = json_array_get(requests, i);
			if (!json_object_get(before, daemon_text(request, "id")))
				print(invocation, request);
			json_object_set_new(seen, daemon_text(request, "id"), json_true());
		}
		failures = status == STATUS_DONE ? 0 : failures + 1;
		if (fflush(stdout) != 0 || failures == FAILURES_MAX)
			return STATUS_FAILED;
	}
	return STATUS_DONE;
}

/* Waits briefly for a line. Sets `*key` to the letter that the line is or spells out, or to 0. */
static enum typing await_line(char *key)
{
	struct pollfd input = {STDIN_FILENO, POLLIN, 0};
	char line[256];

	fflush(stdout);
	if (poll(&input, 1, POLL_INTERVAL) <= 0)
		return TYPED_NOTHING;

	ssize_t length = read(STDIN_FILENO, line, sizeof line);
	*key = '\0';
	for (ssize_t i = 0; i < length; i++)
		line[i] = ascii_lower(line[i]);
	if (length > 1 && line[length - 1] == '\n' &&
	    (length == 2 ||
	     slice_is_listed(slice_make(line, (size_t)length - 1), "yes no host always grant")))
		*key = line[0];
	return length > 0 ? TYPED_LINE : TYPED_END;
}

static bool is_waiting(const struct invocation *invocation, const json_t *request)
{
	SCOPED(json_decrefp) json_t *requests = NULL;

	(void)!pending_requests_get(invocation, &requests);
	return daemon_find(requests, "id", daemon_text(request, "id"));
}

/* The user may be typing an answer for the call that has gone. It must not decide the next call. */
static bool discard_late_answer(void)
{
	enum typing typing = TYPED_NOTHING;
	char key;

	puts("\nIt is no longer waiting.");
	for (int i = 0; i < LATE_ANSWER_TIME / POLL_INTERVAL && typing == TYPED_NOTHING; i++)
		typing = await_line(&key);
	return typing != TYPED_END;
}

static void offer(struct choices *choices, char key, const char *label, struct approval_scope scope)
{
	choices->items[choices->count++] = (struct choice){key, label, scope};
}

static struct choices choices_for(const json_t *request)
{
	const char *kind = daemon_text(request, "kind");
	bool has_host = *daemon_text(request, "run") && *daemon_text(request, "host_rule");
	bool can_keep = json_is_true(json_object_get(request, "can_keep"));
	struct choices choices = {{{.key = 'y', .label = "[y]es"}, {.key = 'n', .label = "[n]o"}}, 2};

	if (has_host)
		offer(&choices, 'h', "this [h]ost for this run", (struct approval_scope){.host = true});
	if (has_host && can_keep)
		offer(&choices, 'a', "this host [a]lways in this project",
		      (struct approval_scope){.host = true, .always = true});
	else if (can_keep && strcmp(kind, "request") == 0)
		offer(&choices, 'a', "[a]lways in this project", (struct approval_scope){.always = true});
	if (strcmp(kind, "call") == 0 && *daemon_text(request, "rule"))
		offer(&choices, 'g', "[g]rant the rule for 10 minutes",
		      (struct approval_scope){.duration = "10m"});
	return choices;
}

static bool act_on(const struct invocation *invocation, const json_t *request, char key)
{
	const struct choices choices = choices_for(request);

	for (size_t i = 0; i < choices.count; i++) {
		if (choices.items[i].key != key)
			continue;
		(void)!(key == 'n' ? pending_request_refuse(invocation, request)
		                   : pending_request_approve(invocation, request, choices.items[i].scope));
		return true;
	}
	return false;
}

/* Names all of the call's operations or none, since a part of the list could mislead. */
static void print_operations(const char *detail)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer text = buffer_growing(SHORT_OPERATION_MAX);
	struct intent first = {0};

	if (!intent_read_detail(slice_of(detail), &arena, &first))
		return;
	for (const struct intent *intent = &first; intent; intent = intent->next) {
		for (size_t i = 0; i < intent->count; i++) {
			buffer_add_text(&text, buffer_length(&text) ? ", " : "");
			act_format(&text, &intent->acts[i]);
		}
	}
	printf(" (");
	command_print_escaped(text.overflowed || strstr(detail, "\"omitted\"")
	                          ? "see the operation above"
	                          : buffer_text(&text));
	printf(")");
}

/* Repeats what is being decided, since the sandbox's own text can scroll that off the screen. */
static void print_question(const json_t *request)
{
	const struct choices choices = choices_for(request);
	const char *method = daemon_text(request, "method");

	if (strcmp(daemon_text(request, "kind"), "request") == 0) {
		printf("Grant %s the rule ", daemon_text(request, "sandbox"));
		command_print_escaped(daemon_text(request, "rule"));
		printf(" for 10 minutes?");
	} else {
		printf("Approve this %s", *method ? method : "tunnel");
		print_operations(daemon_text(request, "operation"));
		printf(" from %s to %s?", daemon_text(request, "sandbox"), daemon_text(request, "host"));
	}
	for (size_t i = 0; i < choices.count; i++)
		printf("%s %s", i ? "," : "", choices.items[i].label);
	printf(": ");
}

/* The answer applies only to this request. Returns false at the end of the input. */
static bool ask_about(const struct invocation *invocation, const json_t *request)
{
	char key;

	printf("\n\a");
	pending_request_print(request);
	if (strlen(daemon_text(request, "body")) > SHORT_BODY_MAX) {
		pending_request_print_head(request);
		printf("    body: above%s\n",
		       json_is_true(json_object_get(request, "body_complete")) ? "" : ", only its start");
	}
	fflush(stdout);
	poll(NULL, 0, TYPE_AHEAD_TIME);
	tcflush(STDIN_FILENO, TCIFLUSH);
	print_question(request);
	for (;;) {
		enum typing typing = await_line(&key);
		if (typing == TYPED_END || (typing == TYPED_LINE && act_on(invocation, request, key)))
			return typing == TYPED_LINE;
		if (typing == TYPED_LINE) {
			puts("Type one of the letters in brackets, then Enter.");
			print_question(request);
		} else if (!is_waiting(invocation, request)) {
			return discard_late_answer();
		}
	}
}

static int ask_about_each(const struct invocation *invocation)
{
	notice("waiting for held calls; Ctrl-C ends this");
	for (int failures = 0; !run_has_ended(invocation);) {
		SCOPED(json_decrefp) json_t *requests = NULL;
		int status = pending_requests_get(invocation, &requests);
		char key;

		failures = status == STATUS_DONE || json_array_size(requests) ? 0 : failures + 1;
		if (failures == FAILURES_MAX)
			return status;
		if (json_array_size(requests) ? !ask_about(invocation, json_array_get(requests, 0))
		                              : await_line(&key) == TYPED_END)
			break;
	}
	return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
	SCOPED(json_decrefp) json_t *requests = NULL;
	bool is_interactive =
		isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !invocation_has(invocation, "json");

	if (run_has_ended(invocation))
		return command_fail_with(STATUS_FAILED, "no run has this id; `keymoat status` lists them");
	if (invocation_has(invocation, "follow"))
		return is_interactive ? ask_about_each(invocation) : stream(invocation);

	int status = pending_requests_get(invocation, &requests);
	for (size_t i = 0; i < json_array_size(requests); i++)
		print(invocation, json_array_get(requests, i));
	return status;
}

static const struct option_spec options[] = {
	{.name = "follow", .letter = 'f', .help = "wait for more, and on a terminal ask about each"},
	{.name = "run", .value = "ID", .help = "only those of this run; with -f, end when it ends"},
	{.name = "state",
     .value = "FOLDER",
     .help = "the state folder, in place of the configured one"},
	{.name = "json", .help = "one JSON object for each"},
};

const struct command pending_command = {
	.name = "pending",
	.summary = "list the calls and requests that await approval",
	.description =
		"Lists the calls that `ask` holds, and the rules that sandboxes have asked for,\n"
		"each with the id that `approve` and `refuse` take.",
	.example = "keymoat pending -f",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
