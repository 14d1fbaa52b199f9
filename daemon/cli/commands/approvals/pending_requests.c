#include "daemon/cli/commands/approvals/pending_requests.h"

#include "base/memory.h"
#include "daemon/keeper/api/api.h"

#include <stdio.h>

int matters_get(const struct invocation *invocation, json_t **matters)
{
	return gathering_get(invocation, API_PENDING, "pending", matters);
}

static void print_call(const json_t *matter)
{
	gathering_print_text(daemon_text(matter, "method"));
	printf(" %s://%s:%lld", daemon_text(matter, "scheme"), daemon_text(matter, "host"),
	       daemon_number(matter, "port"));
	gathering_print_text(daemon_text(matter, "path"));
}

void matter_print(const json_t *matter)
{
	static const struct {
		const char *key, *label;
	} notes[] = {
		{"method_override", "a header makes the method"},
		{"operation", "operation"},
		{"reason", "the sandbox says"},
	};
	const char *rule = daemon_text(matter, "rule");

	printf("%s  %s  %s", daemon_text(matter, "id"), daemon_text(matter, "sandbox"),
	       strcmp(daemon_text(matter, "kind"), "request") == 0 ? "asks for the rule " : "");
	if (*rule)
		gathering_print_text(rule);
	else
		print_call(matter);
	putchar('\n');
	for (size_t i = 0; i < COUNT_OF(notes); i++) {
		if (!*daemon_text(matter, notes[i].key))
			continue;
		printf("    %s: ", notes[i].label);
		gathering_print_text(daemon_text(matter, notes[i].key));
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

static int decide(const struct invocation *invocation, const json_t *matter, const char *verb,
                  const char *body)
{
	SCOPED(memory_release)
	char *path = memory_format(API_PENDING "/%s/%s", daemon_text(matter, "id"), verb);

	return daemon_ask(
		invocation, matter,
		&(struct daemon_request){"POST", path, slice_of(body), .callback = print_grant});
}

int matter_approve(const struct invocation *invocation, const json_t *matter, const char *lasting)
{
	SCOPED(memory_release) char *body = lasting ? memory_format("{\"for\":\"%s\"}", lasting) : NULL;

	return decide(invocation, matter, "approve", body);
}

int matter_refuse(const struct invocation *invocation, const json_t *matter)
{
	return decide(invocation, matter, "refuse", NULL);
}
