#include "daemon/cli/commands/approvals/pending_requests.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/api/routes.h"

#include <stdio.h>

int pending_requests_get(const struct invocation *invocation, json_t **requests)
{
	const char *run = invocation_value(invocation, "run");
	int status = invocation_has(invocation, "follow")
	                 ? daemons_collect_if_any(invocation, API_PENDING, "pending", requests)
	                 : daemons_collect(invocation, API_PENDING, "pending", requests);

	for (size_t i = json_array_size(*requests); run && i--;)
		if (strcmp(daemon_text(json_array_get(*requests, i), "run"), run) != 0)
			json_array_remove(*requests, i);
	return status;
}

static void print_call(const json_t *request)
{
	command_print_escaped(daemon_text(request, "method"));
	printf(" %s://%s:%lld", daemon_text(request, "scheme"), daemon_text(request, "host"),
	       daemon_number(request, "port"));
	command_print_escaped(daemon_text(request, "path"));
}

/* The body is on one line, so that it cannot pass for another call or for a question. */
static void print_body(const json_t *request)
{
	if (json_is_true(json_object_get(request, "content_omitted")))
		puts("    its query and body are not shown until older calls are decided");
	if (!json_object_get(request, "body"))
		return;
	printf("    %s: ", json_is_true(json_object_get(request, "body_complete"))
	                       ? "body"
	                       : "body, only its start");
	command_print_escaped(daemon_text(request, "body"));
	putchar('\n');
}

void pending_request_print_head(const json_t *request)
{
	static const struct {
		const char *key, *label;
	} notes[] = {
		{"project", "project"},
		{"method_override", "a header makes the method"},
		{"query", "query"},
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

void pending_request_print(const json_t *request)
{
	pending_request_print_head(request);
	print_body(request);
}

static int print_grant(const struct invocation *invocation, const struct daemon_answer *answer)
{
	const struct approval_scope *scope = answer->context;
	const char *rule = daemon_text(answer->json, "rule");
	bool is_asking = invocation_has(invocation, "follow");

	daemon_print_warnings(answer);
	if (scope->always)
		notice("kept \"%s\" for this project; `keymoat approved` lists such rules", rule);
	else if (scope->host)
		notice("granted \"%s\"", rule);
	else if (scope->duration && is_asking)
		notice("granted \"%s\" for %s", rule, scope->duration);
	if (*daemon_text(answer->json, "grant") && !is_asking)
		puts(daemon_text(answer->json, "grant"));
	return STATUS_DONE;
}

int pending_request_approve(const struct invocation *invocation, const json_t *request,
                            struct approval_scope scope)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(SIZE_MAX / 2);
	SCOPED(memory_release)
	char *path = memory_format(API_PENDING "/%s/approve", daemon_text(request, "id"));

	jsonw_open(&body, NULL, '{');
	if (scope.duration)
		jsonw_text(&body, "for", scope.duration);
	if (scope.host)
		jsonw_boolean(&body, "host", true);
	if (scope.always)
		jsonw_boolean(&body, "always", true);
	jsonw_close(&body, '}');
	return daemon_ask(invocation, request,
	                  &(struct daemon_request){"POST", path, buffer_slice(&body),
	                                           .callback = print_grant, .context = &scope});
}

int pending_request_refuse(const struct invocation *invocation, const json_t *request)
{
	SCOPED(memory_release)
	char *path = memory_format(API_PENDING "/%s/refuse", daemon_text(request, "id"));

	return daemon_ask(invocation, request,
	                  &(struct daemon_request){.method = "POST", .path = path});
}
