#include "daemon/cli/commands/approvals/pending_requests.h"

#include "base/memory.h"
#include "daemon/api/routes.h"

#include <stdio.h>

int pending_requests_get(const struct invocation *invocation, json_t **pending_requests)
{
	return gathering_get(invocation, API_PENDING, "pending", pending_requests);
}

static void print_call(const json_t *pending_request)
{
	gathering_print_text(daemon_text(pending_request, "method"));
	printf(" %s://%s:%lld", daemon_text(pending_request, "scheme"),
	       daemon_text(pending_request, "host"), daemon_number(pending_request, "port"));
	gathering_print_text(daemon_text(pending_request, "path"));
}

void pending_request_print(const json_t *pending_request)
{
	static const struct {
		const char *key, *label;
	} notes[] = {
		{"method_override", "a header makes the method"},
		{"operation", "operation"},
		{"reason", "the sandbox says"},
	};
	const char *rule = daemon_text(pending_request, "rule");

	printf(
		"%s  %s  %s", daemon_text(pending_request, "id"), daemon_text(pending_request, "sandbox"),
		strcmp(daemon_text(pending_request, "kind"), "request") == 0 ? "asks for the rule " : "");
	if (*rule)
		gathering_print_text(rule);
	else
		print_call(pending_request);
	putchar('\n');
	for (size_t i = 0; i < COUNT_OF(notes); i++) {
		if (!*daemon_text(pending_request, notes[i].key))
			continue;
		printf("    %s: ", notes[i].label);
		gathering_print_text(daemon_text(pending_request, notes[i].key));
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

static int decide(const struct invocation *invocation, const json_t *pending_request,
                  const char *verb, const char *body)
{
	SCOPED(memory_release)
	char *path = memory_format(API_PENDING "/%s/%s", daemon_text(pending_request, "id"), verb);

	return daemon_ask(
		invocation, pending_request,
		&(struct daemon_request){"POST", path, slice_of(body), .callback = print_grant});
}

int pending_request_approve(const struct invocation *invocation, const json_t *pending_request,
                            const char *lasting)
{
	SCOPED(memory_release) char *body = lasting ? memory_format("{\"for\":\"%s\"}", lasting) : NULL;

	return decide(invocation, pending_request, "approve", body);
}

int pending_request_refuse(const struct invocation *invocation, const json_t *pending_request)
{
	return decide(invocation, pending_request, "refuse", NULL);
}
