/* `keymoat grant`, `grants` and `revoke`: add, list and end temporary rules. */
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/text/number.h"
#include "daemon/api/routes.h"
#include "daemon/cli/commands/approvals/grant_targets.h"
#include "daemon/cli/config.h"
#include "daemon/keeper/gather.h"
#include "policy/file/overlay.h"

#include <stdio.h>

/* The sandbox in which --use is loaded, only to learn the services' rules. */
#define SCRATCH_SANDBOX "_keymoat_grant"

struct bounds {
	const char *duration;
	uint64_t uses, bytes; /* 0 for no bound */
};

static int print_id(const struct invocation *invocation, const struct daemon_answer *answer)
{
	daemon_print_warnings(answer);
	if (invocation_has(invocation, "json"))
		daemon_print_json(answer->json);
	else
		puts(daemon_text(answer->json, "id"));
	return STATUS_DONE;
}

static bool read_bounds(const struct invocation *invocation, struct bounds *bounds,
                        struct error *error)
{
	const char *uses = invocation_value(invocation, "uses");
	const char *bytes = invocation_value(invocation, "bytes");
	bool has_use = invocation_has(invocation, "use");
	int64_t duration;

	*bounds = (struct bounds){.duration = invocation_value(invocation, "for")};
	if (has_use == (invocation->argument_count == 2))
		return error_set(error, "grant needs SANDBOX RULE, or else SANDBOX --use SERVICE");
	if (!number_parse_duration(slice_of(bounds->duration), &duration) || duration == 0)
		return error_set(error, "a grant needs --for, with " NUMBER_DURATION_WANTED);
	if (has_use && (uses || bytes))
		return error_set(error, "--use makes a grant for each of the service's rules, and they "
		                        "cannot share --uses or --bytes");
	if (uses && (!number_parse(slice_of(uses), INT64_MAX, &bounds->uses) || bounds->uses == 0))
		return error_set(error, "--uses takes a whole number above 0");
	if (bytes && (!number_parse_size(slice_of(bytes), &bounds->bytes) || bounds->bytes == 0 ||
	              bounds->bytes > INT64_MAX))
		return error_set(error, "--bytes takes a size above 0, such as 4096 or 50MiB");
	return true;
}

/* `except` may be NULL. */
static int grant_rule(const struct invocation *invocation, const json_t *daemons,
                      const struct bounds *bounds, const char *rule, const struct rule_set *except)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(15 * (size_t)1024);
	int status = STATUS_DONE;

	jsonw_open(&body, NULL, '{');
	jsonw_text(&body, "sandbox", invocation->arguments[0]);
	jsonw_text(&body, "rule", rule);
	jsonw_text(&body, "for", bounds->duration);
	if (bounds->uses)
		jsonw_number(&body, "uses", bounds->uses);
	if (bounds->bytes)
		jsonw_number(&body, "bytes", bounds->bytes);
	if (except) {
		jsonw_open(&body, "except", '[');
		for (size_t i = 0; i < except->count; i++)
			jsonw_text(&body, NULL, except->rules[i].text);
		jsonw_close(&body, ']');
	}
	jsonw_close(&body, '}');
	if (body.overflowed)
		return command_fail_with(STATUS_USAGE, "the rule is too long");

	struct daemon_request request = {"POST", API_GRANTS, buffer_slice(&body), .callback = print_id};
	for (size_t i = 0; status == STATUS_DONE && i < json_array_size(daemons); i++)
		status = daemon_ask(invocation, json_array_get(daemons, i), &request);
	return status;
}

static struct snapshot *load_services(const struct invocation *invocation, struct error *error)
{
	SCOPED(buffer_release) struct buffer overlay = buffer_growing(SIZE_MAX / 2);
	struct error no_file;
	SCOPED(memory_release) char *config = config_locate(invocation, &no_file);

	overlay_add(&overlay, OVERLAY_NEW_SANDBOX, SLICE(SCRATCH_SANDBOX));
	overlay_add(&overlay, OVERLAY_USE, slice_of(invocation_value(invocation, "use")));
	return gather_policy(config, buffer_slice(&overlay), error);
}

static int grant_services(const struct invocation *invocation, const json_t *daemons,
                          const struct bounds *bounds)
{
	struct error error;
	SCOPED(snapshot_release) struct snapshot *snapshot = load_services(invocation, &error);
	int status = STATUS_DONE;

	if (!snapshot)
		return command_fail(STATUS_USAGE, &error);

	const struct sandbox *sandbox = snapshot->policy->private_sandbox;
	for (size_t i = 0; i < sandbox->use_count; i++) {
		const struct service_use *use = sandbox->uses[i];
		if (use->service->is_model || (use->bindings && use->bindings->count))
			return command_fail_with(
				STATUS_USAGE,
				"the service %s needs checks on the bodies of its calls, which a grant cannot add; "
				"grant a rule, or give the sandbox the service with `use` or `run --use`",
				use->text);
	}
	for (size_t i = 0; i < sandbox->use_count; i++) {
		const struct rule_set *set = sandbox->uses[i]->rules;
		for (size_t j = 0; status == STATUS_DONE && j < set->count; j++)
			status = grant_rule(invocation, daemons, bounds, set->rules[j].text, set->except);
	}
	return status;
}

static int run_grant(const struct invocation *invocation)
{
	SCOPED(json_decrefp) json_t *daemons = NULL;
	struct bounds bounds;
	struct error error;

	if (!read_bounds(invocation, &bounds, &error))
		return command_fail(STATUS_USAGE, &error);

	int status = grant_targets_choose(invocation, &daemons);
	if (status != STATUS_DONE)
		return status;
	return invocation_has(invocation, "use")
	           ? grant_services(invocation, daemons, &bounds)
	           : grant_rule(invocation, daemons, &bounds, invocation->arguments[1], NULL);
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
	{.name = "use", .value = "SERVICE,...", .help = "grant the rules of these services, not RULE"},
	{.name = "run", .value = "ID", .help = "only this run, where several have the sandbox's name"},
	{.name = "daemon", .value = "PID", .help = "only this daemon, where several serve the sandbox"},
	{.name = "json", .help = "print the grant as one JSON object"},
};

const struct command grant_command = {
	.name = "grant",
	.arguments = "SANDBOX [RULE]",
	.least_arguments = 1,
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
