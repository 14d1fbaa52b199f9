#include "daemon/cli/commands/approvals/pending_requests.h"

#include "base/memory.h"
#include "daemon/api/routes.h"

#include <stdio.h>

int pending_requests_get(const struct invocation *invocation, json_t **requests)
{
	return daemons_collect(invocation, API_PENDING, "pending", requests);
}

static void print_call(const json_t *request)
{
	command_print_escaped(daemon_text(request, "method"));
	printf(" %s://%s:%lld", daemon_text(request, "scheme"), daemon_text(request, "host"),
	       daemon_number(request, "port"));
	command_print_escaped(daemon_text(request, "path"));
}

void pending_request_print(const json_t *request)
{
	static const struct {
		const char *key, *label;
	} notes[] = {
		{"method_override", "a header makes the method"},
		{"operation", "operation"},
		{"reason", "the sandbox says"},
	};
	const char *rule = daemon_text(request, "rule");

	printf("%s  %s  %s", daemon_text(request, "id"), daemon_text(request, "sandbox"),
	       strcmp(daemon_text(request, "kind"), "request") == 0 ? "asks for the rule " : "");
	if (*rule)
		command_print_escaped(rule);
	else
		print_call(request);
	putchar('\n');
	for (size_t i = 0; i < COUNT_OF(notes); i++) {
		if (!*daemon_text(request, notes[i].key))
			continue;
		printf("    %s: ", notes[i].label);
		command_print_escaped(daemon_text(request, notes[i].key));
		putchar('\n');
	}
}

static int print_grant(const struct invocation *invocation, const struct daemon_answer *answer)
{
	(void)invocation;
	daemon_print_warnings(answer);
	if (*daemon_text(answer->json, "grant"))
		puts(daemon_text(answer->json, "grant"));
	return STATUS_DONE;
}

static int decide(const struct invocation *invocation, const json_t *request, const char *verb,
                  const char *body)
{
	SCOPED(memory_release)
	char *path = memory_format(API_PENDING "/%s/%s", daemon_text(request, "id"), verb);

	return daemon_ask(
		invocation, request,
		&(struct daemon_request){"POST", path, slice_of(body), .callback = print_grant});
}

int pending_request_approve(const struct invocation *invocation, const json_t *request,
                            const char *grant_for)
{
	SCOPED(memory_release)
	char *body = grant_for ? memory_format("{\"for\":\"%s\"}", grant_for) : NULL;

	return decide(invocation, request, "approve", body);
}

int pending_request_refuse(const struct invocation *invocation, const json_t *request)
{
	return decide(invocation, request, "refuse", NULL);
}
