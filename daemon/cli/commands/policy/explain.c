/* `keymoat explain`: prints the policy's verdict on a call, without sending the call. */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "daemon/cli/commands/policy/explain_body.h"
#include "daemon/cli/commands/policy/explain_call.h"
#include "daemon/cli/config.h"
#include "policy/decide/package_verdict.h"
#include "policy/inspect/providers.h"

struct answer {
	bool as_json;
	struct buffer text;
};

/* A NULL value becomes null in JSON, and is omitted from the text form. */
static void add_field(struct answer *answer, const char *name, const char *value)
{
	if (answer->as_json) {
		jsonw_text(&answer->text, name, value);
	} else if (value) {
		buffer_format(&answer->text, "%s: ", name);
		printable_encode(&answer->text, slice_of(value));
		buffer_add_byte(&answer->text, '\n');
	}
}

static void add_secrets(struct answer *answer, const struct permit *permit)
{
	SCOPED(buffer_release) struct buffer names = buffer_growing(SIZE_MAX / 2);

	if (answer->as_json)
		jsonw_open(&answer->text, "secrets", '[');
	for (size_t i = 0; permit->sandbox && i < permit->sandbox->secret_count; i++) {
		const struct secret_spec *secret = permit->sandbox->secrets[i];
		if (policy_secret_scope(secret, permit->target) != SCOPE_WITHIN)
			continue;
		if (answer->as_json)
			jsonw_text(&answer->text, NULL, secret->name);
		else
			buffer_format(&names, "%s%s", buffer_length(&names) ? ", " : "", secret->name);
	}
	if (answer->as_json)
		jsonw_close(&answer->text, ']');
	else if (buffer_length(&names))
		add_field(answer, "secrets", buffer_text(&names));
}

/* Adds the fields about inspection. They are omitted if no inspection entry applies to the call. */
static void add_intent(struct answer *answer, const struct verdict *verdict,
                       const struct target *target, const char *cause)
{
	SCOPED(buffer_release) struct buffer operation = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer detail = buffer_growing(SIZE_MAX / 2);

	if (verdict->binding)
		add_field(answer, "bound_by", verdict->binding->rule->text);
	if (cause)
		add_field(answer, "cause", cause);
	if (verdict->act) {
		act_format(&operation, verdict->act);
		add_field(answer, "operation", buffer_text(&operation));
	}
	if (verdict->allowed)
		add_field(answer, "allowed", verdict->allowed);
	if (target->intent)
		intent_write_detail(&detail, target->intent, verdict->act);
	if (buffer_length(&detail) && answer->as_json)
		jsonw_raw(&answer->text, "detail", buffer_slice(&detail));
	else if (buffer_length(&detail))
		add_field(answer, "detail", buffer_text(&detail));
}

/* Only the registry knows a version's age, so this shows the age that it must have. */
static void add_package(struct answer *answer, const struct sandbox *sandbox,
                        const struct target *target)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer name = buffer_growing(SIZE_MAX / 2);
	struct package_route route = package_route_of(sandbox, target, &arena);

	if (route.kind != PACKAGE_ROUTE_FILE && route.kind != PACKAGE_ROUTE_METADATA)
		return;

	struct package_verdict verdict = package_judge(sandbox, &route.package, PACKAGE_AGE_UNKNOWN);
	package_format(&name, &route.package);
	add_field(answer, "package", buffer_text(&name));
	if (verdict.ruling == PACKAGE_NEEDS_AGE)
		add_field(answer, "min_age", verdict.rules->min_age_text);
	if (verdict.rules)
		add_field(answer, "packages_source", verdict.rules->source);
}

static void print_verdict(const struct sandbox *sandbox, const struct verdict *verdict,
                          const struct explained_call *call, const char *cause, bool as_json)
{
	const struct target *target = &call->target;
	struct slice leaks = call->leaks;
	SCOPED(buffer_release) struct buffer suggestion = buffer_growing(SIZE_MAX / 2);
	struct answer answer = {as_json, buffer_growing(SIZE_MAX / 2)};
	bool is_refused = !explain_is_served(verdict) && !verdict->asks;
	bool lacks_rule =
		(verdict->reason == REASON_NOT_ALLOWED || verdict->learned || verdict->asks) &&
		!host_is_internal(&target->origin.host);
	const char *skipped =
		lacks_rule ? providers_skipped_by_rule(sandbox->policy, sandbox, target) : NULL;

	if (lacks_rule && !skipped)
		target_format_rule(&suggestion, target);
	if (as_json)
		jsonw_open(&answer.text, NULL, '{');
	add_field(&answer, "verdict", explain_verdict_name(verdict));
	add_field(&answer, "reason", is_refused ? reason_info(verdict->reason)->name : NULL);
	if (call->not_judged)
		add_field(&answer, "not_judged", call->not_judged);
	if (verdict->is_internal)
		add_field(&answer, "answered_by", "keymoat");
	if (verdict->learned || (verdict->asks && !verdict->rule))
		add_field(&answer, "mode", sandbox_mode_name(verdict->learned ? MODE_LEARN : MODE_ASK));
	add_field(&answer, "rule", verdict->rule ? verdict->rule->text : NULL);
	add_field(&answer, "rule_source", verdict->rule ? verdict->rule->source : NULL);
	add_intent(&answer, verdict, target, cause);
	if (leaks.length && as_json)
		jsonw_raw(&answer.text, "leaks", leaks);
	else if (leaks.length)
		add_field(&answer, "leaks", leaks.data);
	add_package(&answer, sandbox, target);
	add_secrets(&answer, &verdict->permit);
	add_field(&answer, "suggestion", buffer_length(&suggestion) ? buffer_text(&suggestion) : NULL);
	add_field(&answer, "see_service", skipped);
	if (as_json)
		buffer_add_text(&answer.text, "}\n");
	command_print(buffer_slice(&answer.text));
	buffer_release(&answer.text);
}

static bool read_fields(const struct invocation *invocation, struct arena *arena,
                        struct fields *fields, struct error *error)
{
	*fields = (struct fields){ARENA_NEW(arena, struct field, invocation->option_count), 0};
	for (size_t i = 0; i < invocation->option_count; i++)
		if (strcmp(invocation->options[i].spec->name, "header") == 0 &&
		    !explain_add_field(fields, invocation->options[i].value, error))
			return false;
	return true;
}

static int run(const struct invocation *invocation)
{
	const char *const *arguments = invocation->arguments;
	size_t count = invocation->argument_count;
	const char *body_path = invocation_value(invocation, "body"), *cause;
	SCOPED(buffer_release) struct buffer body = {0};
	SCOPED(arena_release) struct arena arena = {0};
	struct fields fields;
	struct error error;

	if (!read_fields(invocation, &arena, &fields, &error) ||
	    (body_path && !explain_read_body(body_path, &body, &error)))
		return command_fail(STATUS_USAGE, &error);

	struct explained_call call = {fields, buffer_slice(&body),
	                              .is_whole = body_path || fields.count};
	if (!explain_parse(&call, slice_of(count == 3 ? arguments[1] : NULL),
	                   slice_of(arguments[count - 1]), &arena, &error))
		return command_fail(STATUS_USAGE, &error);

	SCOPED(policy_release) struct policy *policy = config_load_all(invocation, &error);
	const struct sandbox *sandbox =
		policy ? policy_find_sandbox(policy, slice_of(arguments[0]), &error) : NULL;
	if (!sandbox)
		return command_fail(STATUS_USAGE, &error);

	struct verdict verdict = explain_judge(sandbox, &call, &arena, &cause);
	print_verdict(sandbox, &verdict, &call, cause, invocation_has(invocation, "json"));
	return explain_is_served(&verdict) ? STATUS_DONE : STATUS_FAILED;
}

static const struct option_spec options[] = {
	{.name = "body",
     .value = "FILE",
     .help = "judge what this request body does; - is standard input"},
	{.name = "header",
     .value = "LINE",
     .help = "judge the call with this header, such as \"X-Team: ops\"",
     .repeatable = true},
	{.name = "json", .help = "print the answer as one JSON object"},
};

const struct command explain_command = {
	.name = "explain",
	.arguments = "SANDBOX [METHOD] URL",
	.least_arguments = 2,
	.most_arguments = 3,
	.summary = "say whether a call would be allowed, and by which rule",
	.description = "Judges a call by the configuration alone: nothing is resolved or sent. The\n"
				   "method defaults to GET, or to POST with a body, and the scheme to https.\n"
				   "Without --body or --header, only the URL is judged. Exits with 0 only for\n"
				   "allow.",
	.example = "keymoat explain coder POST https://api.example.com/v1/items",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
