/* `keymoat explain`: prints the policy's verdict on a call, without sending the call. */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/cli/commands/policy/explain_body.h"
#include "daemon/cli/config.h"
#include "daemon/wire/http/method_override.h"
#include "policy/decide/address_guard.h"
#include "policy/decide/package_verdict.h"
#include "policy/inspect/providers.h"

/* A person typed this URL: it may lack a scheme, and may spell its host as a rule would. */
static bool parse_url(struct slice url, struct target *target, struct error *error)
{
	struct origin *origin = &target->origin;
	struct slice rest, host;
	enum rule_reach reach;

	slice_cut(&url, '#', &rest);
	slice_cut(&rest, '?', &url);

	size_t length = slice_find(url, SLICE("://"));
	if (length < slice_find(url, SLICE("/"))) {
		if (!scheme_parse(slice_head(url, length), &origin->scheme))
			return scheme_fail_unknown(error);
		url = slice_skip(url, length + strlen("://"));
	}
	length = slice_find(url, SLICE("/"));
	target->path = length < url.length ? slice_skip(url, length) : SLICE("/");
	url = slice_head(url, length);
	if (slice_has(url, '@'))
		return error_set(error, "leave out the user name and password");
	if (!authority_split(url, &host, &origin->port))
		return error_set(error, "the port is not a number from 1 to 65535");
	if (!pattern_parse(host, &reach, &origin->host, error))
		return false;
	if (reach != RULE_EXACT)
		return error_set(error, "name one host, not a wildcard");
	origin->port = origin->port ? origin->port : scheme_default_port(origin->scheme);
	return origin->port || error_set(error, "%s:// needs a port", scheme_name(origin->scheme));
}

static struct slice query_of(struct slice url)
{
	url = slice_head(url, slice_find(url, SLICE("#")));
	return slice_skip(url, slice_find(url, SLICE("?")));
}

/* The target borrows `method`, which this turns to upper case. */
static bool parse_target(char *method, const char *url, struct target *target, struct error *error)
{
	const struct message request = {.query = query_of(slice_of(url))};
	struct failure failure;

	if (!parse_url(slice_of(url), target, error))
		return error_prefix(error, "bad URL");
	if (scheme_is_tunnel(target->origin.scheme)) {
		bool is_bare = !method && slice_equal(target->path, SLICE("/"));
		target->path = SLICE("");
		return is_bare || scheme_fail_tunnel(error, "", " shows no method or path");
	}
	if (!method_override_read(&request, &target->override, &failure))
		return error_set(error, "bad URL: %s", failure.cause);
	for (char *c = method; c && *c; c++)
		*c = ascii_upper(*c);
	target->method = slice_of(method ? method : "GET");
	return slice_is_token(target->method) || error_set(error, "\"%s\" is not a method", method);
}

/* A client reaches an HTTPS URL by CONNECT, and there a tcp:// or tls:// rule takes precedence. */
static void prefer_tunnel(const struct sandbox *sandbox, struct target *target)
{
	static const enum scheme tunnels[] = {SCHEME_TCP, SCHEME_TLS};

	for (size_t i = 0; target->origin.scheme == SCHEME_HTTPS && i < COUNT_OF(tunnels); i++) {
		struct target tunnel = {.origin = {tunnels[i], target->origin.host, target->origin.port}};
		if (policy_decide_origin(sandbox, &tunnel.origin).reason == REASON_NONE)
			*target = tunnel;
	}
}

/* Whether the host's addresses are known without DNS, and the policy refuses all of them. */
static bool is_known_private(const struct permit *permit)
{
	static const struct endpoint loopback[] = {{.address = {ADDRESS_V4, {127, 0, 0, 1}}},
	                                           {.address = {ADDRESS_V6, {[15] = 1}}}};
	const struct origin *origin = &permit->target->origin;
	const struct fixed_host *fixed = policy_fixed_host(permit->sandbox->policy, &origin->host);
	const struct endpoint literal = {.address = origin->host.address};
	struct fixed_host known = {0};

	if (fixed)
		known = *fixed;
	else if (host_is_address(&origin->host))
		known = (struct fixed_host){&literal, 1};
	else if (slice_equal(host_slice(&origin->host), SLICE("localhost")))
		known = (struct fixed_host){loopback, COUNT_OF(loopback)};

	for (size_t i = 0; i < known.count; i++) {
		struct endpoint endpoint = known.endpoints[i];
		endpoint.port = endpoint.port ? endpoint.port : origin->port;
		if (policy_may_dial(permit, &endpoint, false))
			return false;
	}
	return known.count > 0;
}

/* A version of unknown age is not refused here, since a real call would look its age up. */
static void judge_package(const struct sandbox *sandbox, const struct target *target,
                          struct arena *arena, struct verdict *verdict, const char **cause)
{
	struct package_route route = package_route_of(sandbox, target, arena);
	struct package_verdict package = package_judge_route(sandbox, &route, INT64_MAX);

	if (package.ruling == PACKAGE_ALLOWED || (!verdict_allows(verdict) && !verdict->asks))
		return;
	*verdict = (struct verdict){.reason = REASON_PACKAGE_NOT_ALLOWED};
	*cause = package_explain(package, &route.package, 0, arena);
}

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

static bool is_served(const struct verdict *verdict)
{
	return verdict_allows(verdict) || verdict->is_internal;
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
                          const struct target *target, const char *cause, bool as_json)
{
	SCOPED(buffer_release) struct buffer suggestion = buffer_growing(SIZE_MAX / 2);
	struct answer answer = {as_json, buffer_growing(SIZE_MAX / 2)};
	const char *refusal = verdict->asks ? "ask" : "deny";
	bool is_refused = !is_served(verdict) && !verdict->asks;
	bool lacks_rule =
		(verdict->reason == REASON_NOT_ALLOWED || verdict->learned || verdict->asks) &&
		!host_is_internal(&target->origin.host);
	const char *skipped =
		lacks_rule ? providers_skipped_by_rule(sandbox->policy, sandbox, target) : NULL;

	if (lacks_rule && !skipped)
		target_format_rule(&suggestion, target);
	if (as_json)
		jsonw_open(&answer.text, NULL, '{');
	add_field(&answer, "verdict", is_served(verdict) ? "allow" : refusal);
	add_field(&answer, "reason", is_refused ? reason_info(verdict->reason)->name : NULL);
	if (verdict->is_internal)
		add_field(&answer, "answered_by", "keymoat");
	if (verdict->learned || (verdict->asks && !verdict->rule))
		add_field(&answer, "mode", sandbox_mode_name(verdict->learned ? MODE_LEARN : MODE_ASK));
	add_field(&answer, "rule", verdict->rule ? verdict->rule->text : NULL);
	add_field(&answer, "rule_source", verdict->rule ? verdict->rule->source : NULL);
	add_intent(&answer, verdict, target, cause);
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
	SCOPED(memory_release)
	char *method = count == 3 ? slice_duplicate(slice_of(arguments[1])) : NULL;
	const char *body_path = invocation_value(invocation, "body"), *cause = NULL;
	SCOPED(buffer_release) struct buffer body = {0};
	SCOPED(arena_release) struct arena arena = {0};
	struct target target = {0};
	struct fields fields;
	struct error error;

	if (!parse_target(method, arguments[count - 1], &target, &error) ||
	    !read_fields(invocation, &arena, &fields, &error) ||
	    (body_path && !explain_read_body(body_path, &body, &error)))
		return command_fail(STATUS_USAGE, &error);
	if (!method && buffer_length(&body) && target.method.length)
		target.method = SLICE("POST");

	SCOPED(policy_release) struct policy *policy = config_load_all(invocation, &error);
	const struct sandbox *sandbox =
		policy ? policy_find_sandbox(policy, slice_of(arguments[0]), &error) : NULL;
	if (!sandbox)
		return command_fail(STATUS_USAGE, &error);

	prefer_tunnel(sandbox, &target);
	struct verdict verdict =
		body_path || fields.count
			? explain_inspect(sandbox, &target, query_of(slice_of(arguments[count - 1])), fields,
	                          buffer_slice(&body), &arena, &cause)
			: policy_decide(sandbox, &target);
	judge_package(sandbox, &target, &arena, &verdict, &cause);
	if (verdict_allows(&verdict) && is_known_private(&verdict.permit))
		verdict = (struct verdict){.reason = REASON_PRIVATE_ADDRESS, .rule = verdict.rule};
	print_verdict(sandbox, &verdict, &target, cause, invocation_has(invocation, "json"));
	return is_served(&verdict) ? STATUS_DONE : STATUS_FAILED;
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
				   "Without --body or --header, only the route is judged. Exits with 0 only for\n"
				   "allow.",
	.example = "keymoat explain coder POST https://api.example.com/v1/items",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
