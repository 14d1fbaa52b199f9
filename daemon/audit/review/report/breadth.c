/* Finds the rules that allow much more than their calls needed. */
#include "base/hash.h"
#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/report/findings.h"
#include "policy/policy.h"

#include <libpsl.h>

enum {
	RULES_MAX = 8192,
	RULE_LENGTH_MAX = 512,
	CALLS_LEAST = 20, /* fewer calls say too little about what a rule is needed for */
};

struct rule_record {
	struct report_finding finding; /* its host is the first that the rule allowed */
	struct rule_calls calls;
	bool had_other_hosts;
};

/* The operator cannot narrow a service's rules, so those are not watched. */
static bool is_watched(const struct audit_entry *call)
{
	return call->rule.length && call->rule.length <= RULE_LENGTH_MAX &&
	       !slice_starts_with(call->rule_source, SLICE("service "));
}

static struct rule_record *find_rule(struct findings *findings,
                                     const struct observed_call *observed)
{
	char storage[1 + POLICY_SANDBOX_NAME_MAX + RULE_LENGTH_MAX];
	struct buffer key = buffer_fixed(storage, sizeof storage);
	const struct audit_entry *call = observed->call;

	buffer_add_counted(&key, observed->sandbox_name, 1);
	buffer_add(&key, call->rule);

	struct rule_record *record = table_get(&findings->rules, buffer_slice(&key));
	if (record || findings->rules.count == RULES_MAX)
		return record;

	struct slice kept = arena_copy(&findings->arena, buffer_slice(&key));
	record = ARENA_NEW(&findings->arena, struct rule_record, 1);
	record->finding = (struct report_finding){
		.kind = FOUND_BROAD_RULE,
		.sandbox = observed->sandbox_name,
		.host = arena_copy(&findings->arena, slice_head(call->host, HOST_LENGTH_MAX)),
		.rule = slice_skip(kept, kept.length - call->rule.length),
		.rule_source = arena_copy(&findings->arena, slice_head(call->rule_source, 128)),
	};
	table_put(&findings->rules, kept, record);
	return record;
}

static void add_calls(struct rule_calls *sum, struct rule_calls more)
{
	if (more.count && (!sum->count || more.first < sum->first))
		sum->first = more.first;
	sum_add(&sum->count, more.count);
	sum_add(&sum->sent, more.sent);
	sum->last = more.last > sum->last ? more.last : sum->last;
	sum->had_writes |= more.had_writes;
}

void breadth_flush(struct route_watch *route)
{
	if (route->rule)
		add_calls(&route->rule->calls, route->rule_calls);
	route->rule_calls = (struct rule_calls){0};
}

void breadth_watch(struct findings *findings, const struct observed_call *observed)
{
	const struct audit_entry *call = observed->call;
	struct route_watch *route = observed->route;

	if (!is_watched(call))
		return;

	uint64_t hash = hash_bytes(call->rule);
	struct rule_calls calls = {facts_count(call), call->sent, call->wall, call->wall,
	                           !facts_only_reads(call->method)};
	if (route && route->rule && route->rule_hash == hash) {
		add_calls(&route->rule_calls, calls);
		return;
	}

	struct rule_record *record = find_rule(findings, observed);
	if (!record)
		return;
	record->had_other_hosts |= !slice_equal(record->finding.host, call->host);
	add_calls(&record->calls, calls);
	if (route) {
		breadth_flush(route);
		route->rule = record;
		route->rule_hash = hash;
	}
}

/* Returns what makes the rule too broad, or NULL if it is narrow enough. */
static const char *judge(const struct rule_record *record, const psl_ctx_t *suffixes)
{
	SCOPED(arena_release) struct arena scratch = {0};
	struct error ignored;
	struct rule rule;

	if (!rule_parse(record->finding.rule, RULE_ALLOW, &scratch, &rule, &ignored))
		return NULL;
	if (rule.reach == RULE_ANY_NAME)
		return "allows every public name";
	if (rule.reach == RULE_BELOW &&
	    psl_is_public_suffix2(suffixes, rule.host.data, PSL_TYPE_ANY | PSL_TYPE_NO_STAR_RULE))
		return "allows names that anyone can get";
	if (record->calls.count < CALLS_LEAST)
		return NULL;
	if (rule.reach == RULE_BELOW && !record->had_other_hosts)
		return "is a wildcard, and one host was used";
	if (rule.method_count == 0 && !record->calls.had_writes)
		return "allows every method, and its calls only read";
	return NULL;
}

void breadth_report(const struct findings *findings, struct report *report)
{
	psl_ctx_t *suffixes = findings->rules.count ? psl_latest(NULL) : NULL;
	const struct rule_record *record;

	TABLE_EACH (record, &findings->rules) {
		const char *breadth = judge(record, suffixes);
		if (!breadth)
			continue;

		struct report_finding *finding = ARENA_NEW(&report->arena, struct report_finding, 1);
		*finding = record->finding;
		finding->breadth = breadth;
		finding->count = record->calls.count;
		finding->sent = record->calls.sent;
		finding->first = record->calls.first;
		finding->last = record->calls.last;
		if (record->had_other_hosts)
			finding->host = SLICE("");
		report->findings[report->finding_count++] = finding;
	}
	psl_free(suffixes);
}
