/* `keymoat grant`, `grants` and `revoke`: add, list and end temporary rules. */
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/text/number.h"
#include "daemon/api/routes.h"
#include "daemon/cli/daemons.h"

#include <stdio.h>

static int print_id(const struct invocation *invocation, const struct daemon_answer *answer)
{
	daemon_print_warnings(answer);
	if (invocation_has(invocation, "json"))
		daemon_print_json(answer->json);
	else
		puts(daemon_text(answer->json, "id"));
	return STATUS_DONE;
}

static bool write_terms(struct buffer *body, const struct invocation *invocation,
                        struct error *error)
{
	const char *grant_for = invocation_value(invocation, "for");
	const char *uses = invocation_value(invocation, "uses");
	const char *bytes = invocation_value(invocation, "bytes");
	uint64_t use_count = 0, byte_count = 0;
	int64_t duration;

	if (!number_parse_duration(slice_of(grant_for), &duration) || duration == 0)
		return error_set(error, "a grant needs --for, with " NUMBER_DURATION_WANTED);
	if (uses && (!number_parse(slice_of(uses), INT64_MAX, &use_count) || use_count == 0))
		return error_set(error, "--uses takes a whole number above 0");
	if (bytes && (!number_parse_size(slice_of(bytes), &byte_count) || byte_count == 0 ||
	              byte_count > INT64_MAX))
		return error_set(error, "--bytes takes a size above 0, such as 4096 or 50MiB");
	jsonw_open(body, NULL, '{');
	jsonw_text(body, "sandbox", invocation->arguments[0]);
	jsonw_text(body, "rule", invocation->arguments[1]);
	jsonw_text(body, "for", grant_for);
	if (uses)
		jsonw_number(body, "uses", use_count);
	if (bytes)
		jsonw_number(body, "bytes", byte_count);
	jsonw_close(body, '}');
	return !body->overflowed || error_set(error, "the rule is too long");
}

static bool serves(const json_t *daemon, const char *sandbox)
{
	if (json_is_true(json_object_get(daemon, "private")))
		return strcmp(daemon_text(daemon, "sandbox"), sandbox) == 0;
	return daemon_find(json_object_get(daemon, "sandboxes"), "name", sandbox) != NULL;
}

static void keep_chosen(json_t *daemons, const struct invocation *invocation)
{
	const char *pid = invocation_value(invocation, "daemon");

	for (size_t i = json_array_size(daemons); i--;) {
		const json_t *daemon = json_array_get(daemons, i);
		SCOPED(memory_release) char *own = memory_format("%lld", daemon_number(daemon, "pid"));
		if (!serves(daemon, invocation->arguments[0]) || (pid && strcmp(pid, own) != 0) ||
		    strcmp(daemon_text(daemon, "phase"), "stopping") == 0)
			json_array_remove(daemons, i);
	}
}

static int run_grant(const struct invocation *invocation)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(15 * (size_t)1024);
	SCOPED(json_decrefp) json_t *daemons = NULL;
	struct error error;

	if (!write_terms(&body, invocation, &error))
		return command_fail(STATUS_USAGE, &error);

	int status = daemons_survey(invocation, &daemons);
	if (status != STATUS_DONE)
		return status;
	keep_chosen(daemons, invocation);
	if (json_array_size(daemons) == 0)
		return command_fail_with(
			STATUS_FAILED, "%s serves sandbox \"%s\"; `keymoat status` lists them",
			invocation_has(invocation, "daemon") ? "no daemon with that pid" : "no daemon",
			invocation->arguments[0]);
	if (json_array_size(daemons) > 1 &&
	    (invocation_has(invocation, "uses") || invocation_has(invocation, "bytes")))
		return command_fail_with(
			STATUS_USAGE,
			"several daemons serve %s, and each would count for itself: choose one with "
			"--daemon and a pid from `keymoat status`",
			invocation->arguments[0]);
	struct daemon_request request = {"POST", API_GRANTS, buffer_slice(&body), .callback = print_id};
	for (size_t i = 0; status == STATUS_DONE && i < json_array_size(daemons); i++)
		status = daemon_ask(invocation, json_array_get(daemons, i), &request);
	return status;
}

static void print_grant(const json_t *grant)
{
	printf("%s  %s  ", daemon_text(grant, "id"), daemon_text(grant, "sandbox"));
	command_print_escaped(daemon_text(grant, "rule"));
	printf("  until %s", daemon_text(grant, "expires"));
	if (daemon_number(grant, "uses"))
		printf(", %lld of %lld uses left", daemon_number(grant, "uses_left"),
		       daemon_number(grant, "uses"));
	if (daemon_number(grant, "bytes"))
		printf(", %lld of %lld bytes left", daemon_number(grant, "bytes_left"),
		       daemon_number(grant, "bytes"));
	putchar('\n');
}

static int run_grants(const struct invocation *invocation)
{
	SCOPED(json_decrefp) json_t *grants = NULL;
	int status = daemons_collect(invocation, API_GRANTS, "grants", &grants);

	for (size_t i = 0; i < json_array_size(grants); i++)
		(invocation_has(invocation, "json") ? daemon_print_json
		                                    : print_grant)(json_array_get(grants, i));
	return status;
}

static int run_revoke(const struct invocation *invocation)
{
	SCOPED(json_decrefp) json_t *grants = NULL;
	int status = daemons_collect(invocation, API_GRANTS, "grants", &grants);
	const json_t *grant = daemon_find(grants, "id", invocation->arguments[0]);

	if (!grant && status != STATUS_DONE)
		return status;
	if (!grant)
		return command_fail_with(
			STATUS_FAILED, "there is no such grant, or it has ended; `keymoat grants` lists them");
	SCOPED(memory_release) char *path = memory_format(API_GRANTS "/%s", daemon_text(grant, "id"));
	return daemon_ask(invocation, grant,
	                  &(struct daemon_request){.method = "DELETE", .path = path});
}

static const struct option_spec grant_options[] = {
	{.name = "for", .value = "DURATION", .help = "how long it lasts, such as 10m; required"},
	{.name = "uses", .value = "N", .help = "the most calls or tunnels that it admits"},
	{.name = "bytes", .value = "SIZE", .help = "the most body bytes, sent and received together"},
	{.name = "daemon", .value = "PID", .help = "only this daemon, where several serve the sandbox"},
	{.name = "json", .help = "print the grant as one JSON object"},
};

const struct command grant_command = {
	.name = "grant",
	.arguments = "SANDBOX RULE",
	.least_arguments = 2,
	.most_arguments = 2,
	.summary = "allow a sandbox one more rule for a while",
	.description =
		"Adds a temporary rule to a running sandbox, and prints its id. It comes before\n"
		"`ask` and never beats `deny`. When its time or bytes run out, the transfers\n"
		"that rely on it are cut. It outlasts a reload, but not a restart.",
	.example = "keymoat grant coder 'POST api.example.com/v1/deploy' --for 10m --uses 1",
	.options = grant_options,
	.option_count = COUNT_OF(grant_options),
	.run = run_grant,
};

static const struct option_spec list_options[] = {
	{.name = "json", .help = "one JSON object for each grant"},
};

const struct command grants_command = {
	.name = "grants",
	.summary = "list the grants in force",
	.description = "Lists each grant with its end, and what is left of its uses and bytes.",
	.example = "keymoat grants --json | jq -r .id",
	.options = list_options,
	.option_count = COUNT_OF(list_options),
	.run = run_grants,
};

const struct command revoke_command = {
	.name = "revoke",
	.arguments = "ID",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "end a grant now",
	.description = "Ends a grant, and cuts the calls and tunnels that rely on it.",
	.example = "keymoat revoke 3f9a1c07b2e4",
	.run = run_revoke,
};
