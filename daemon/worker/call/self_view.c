#include "daemon/worker/call/self_view.h"

#include "base/json/writer.h"
#include "daemon/state/grant_table.h"

/* Each list is cut at this size, so that an answer is cheap however large the policy is. */
enum {
	LIST_BYTES_MAX = 48 * 1024
};

static bool write_rule(struct buffer *out, const struct rule *rule, size_t end)
{
	bool fits = buffer_length(out) + strlen(rule->text) < end;

	if (fits)
		jsonw_text(out, NULL, rule->text);
	return fits;
}

/* This function and write_grants() return false if they left some items out. */
static bool write_rules(struct buffer *out, const char *key, struct rule_sets sets)
{
	size_t end = buffer_length(out) + LIST_BYTES_MAX;
	bool fits = true;

	jsonw_open(out, key, '[');
	for (size_t i = 0; fits && i < sets.count; i++)
		for (size_t j = 0; fits && j < sets.sets[i]->count; j++)
			fits = write_rule(out, &sets.sets[i]->rules[j], end);
	jsonw_close(out, ']');
	return fits;
}

static bool write_grants(struct buffer *out, const struct sandbox *sandbox)
{
	size_t end = buffer_length(out) + LIST_BYTES_MAX;
	const struct grant *grant = sandbox_grants(sandbox);

	jsonw_open(out, "grants", '[');
	for (; grant && buffer_length(out) < end; grant = grant->next) {
		jsonw_open(out, NULL, '{');
		active_grant_describe(out, active_grant_of(grant));
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
	return grant == NULL;
}

void self_view_write(struct buffer *out, const struct tenant *tenant)
{
	const struct sandbox *sandbox = tenant->sandbox;

	jsonw_open(out, NULL, '{');
	jsonw_number(out, "version", 1);
	jsonw_text(out, "sandbox", sandbox->name);
	jsonw_text(out, "mode", sandbox_mode_name(sandbox->mode));
	bool is_whole = write_rules(out, "allow", sandbox->allow);
	is_whole &= write_rules(out, "ask", sandbox->ask);
	is_whole &= write_rules(out, "deny", sandbox->deny);
	is_whole &= write_grants(out, sandbox);
	jsonw_boolean(out, "truncated", !is_whole);
	budget_describe(out, tenant->budget, &sandbox->limits, loop_now());
	recent_describe(out, budget_recent_refusals(tenant->budget));
	jsonw_text(out, "help",
	           "To ask the operator for a rule, POST {\"rule\": \"GET example.com/docs/**\", "
	           "\"reason\": \"why\"} to http://" INTERNAL_HOST "/requests. If it is approved, it "
	           "appears in `grants`.");
	jsonw_close(out, '}');
}
