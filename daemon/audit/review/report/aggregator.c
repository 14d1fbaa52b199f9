#include "daemon/audit/review/report/aggregator.h"

#include "base/memory.h"
#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/report/findings.h"
#include "policy/policy.h"

#include <stdlib.h>

/* docs/reference/reports.md states these. */
enum {
	SANDBOXES_MAX = 2048,
	NAMES_MAX = 1024, /* secrets, models or reasons */
	/*
	 * Each limit applies separately to hosts that were reached and to hosts that were only tried.
	 */
	ROUTES_PER_SANDBOX = 1000,
	ROUTES_MAX = 8192,
	ROUTES_ASSURED = 2, /* for each sandbox, even once ROUTES_MAX is reached */
	ROUTE_SECRETS_MAX = 8,
};

struct sandbox_row {
	struct report_row row;
	struct table routes; /* by host */
	unsigned route_counts[2];
	struct sandbox_watch watch;
};

struct route_row {
	struct report_row row;
	struct route_watch watch;
};

/* A call is added only to its route. The report sums the routes by sandbox and by host. */
struct aggregator {
	struct arena arena;
	struct table sandboxes, secrets, models, reasons;
	struct sandbox_row *last_sandbox;
	size_t route_counts[2];
	uint64_t unlisted[REPORT_TABLE_COUNT];
	int64_t first, last;
	struct timeline timeline;
	struct findings findings;
};

struct aggregator *aggregator_new(int64_t new_since)
{
	struct aggregator *aggregator = NEW(struct aggregator);

	aggregator->findings.new_since = new_since;
	return aggregator;
}

void aggregator_free(struct aggregator *aggregator)
{
	struct sandbox_row *sandbox;

	if (!aggregator)
		return;
	TABLE_EACH (sandbox, &aggregator->sandboxes)
		table_release(&sandbox->routes);
	table_release(&aggregator->sandboxes);
	table_release(&aggregator->secrets);
	table_release(&aggregator->models);
	table_release(&aggregator->reasons);
	findings_release(&aggregator->findings);
	arena_release(&aggregator->arena);
	free(aggregator);
}

static void add_figures(struct figures *sum, const struct figures *more)
{
	sum_add(&sum->calls, more->calls);
	sum_add(&sum->refused, more->refused);
	sum_add(&sum->lookups, more->lookups);
	sum_add(&sum->sent, more->sent);
	sum_add(&sum->received, more->received);
	sum_add(&sum->input_tokens, more->input_tokens);
	sum_add(&sum->output_tokens, more->output_tokens);
	sum_add(&sum->estimated, more->estimated);
}

/* Every kind of row starts with a struct report_row. */
static void *get_or_add(struct arena *arena, struct table *table, struct slice name, size_t size)
{
	struct report_row *row = table_get(table, name);

	if (!row) {
		row = arena_new(arena, 1, size);
		row->name = arena_copy(arena, name);
		table_put(table, row->name, row);
	}
	return row;
}

static struct sandbox_row *find_sandbox(struct aggregator *aggregator,
                                        const struct audit_entry *call)
{
	struct slice name = slice_head(call->sandbox, POLICY_SANDBOX_NAME_MAX);

	if (aggregator->last_sandbox && slice_equal(aggregator->last_sandbox->row.name, name))
		return aggregator->last_sandbox;
	if (aggregator->sandboxes.count >= SANDBOXES_MAX && name.length &&
	    !table_get(&aggregator->sandboxes, name)) {
		sum_add(&aggregator->unlisted[REPORT_SANDBOXES], facts_count(call));
		name = SLICE("");
	}
	return aggregator->last_sandbox = get_or_add(&aggregator->arena, &aggregator->sandboxes, name,
	                                             sizeof(struct sandbox_row));
}

static struct route_row *find_route(struct aggregator *aggregator, struct sandbox_row *sandbox,
                                    const struct audit_entry *call, bool is_reached)
{
	struct slice host = slice_head(call->host, HOST_LENGTH_MAX);
	struct route_row *route = table_get(&sandbox->routes, host);
	unsigned *own = &sandbox->route_counts[is_reached];
	size_t *all = &aggregator->route_counts[is_reached];

	if (route)
		return route;
	if (*own < ROUTES_ASSURED || (*own < ROUTES_PER_SANDBOX && *all < ROUTES_MAX)) {
		++*own;
		++*all;
	} else if (host.length) {
		sum_add(&aggregator->unlisted[REPORT_ROUTES], facts_count(call));
		host = SLICE("");
	}
	route = get_or_add(&aggregator->arena, &sandbox->routes, host, sizeof *route);
	route->row.sandbox = sandbox->row.name;
	return route;
}

static const struct report_row *add_named(struct aggregator *aggregator, struct table *table,
                                          enum report_table which, struct slice name,
                                          const struct figures *figures)
{
	name = slice_head(name, POLICY_SECRET_NAME_MAX);
	if (table->count >= NAMES_MAX && name.length && !table_get(table, name)) {
		sum_add(&aggregator->unlisted[which], figures->calls);
		name = SLICE("");
	}

	struct report_row *row = get_or_add(&aggregator->arena, table, name, sizeof *row);
	add_figures(&row->figures, figures);
	return row;
}

static void list_secret(struct aggregator *aggregator, struct report_row *route,
                        const struct report_row *secret)
{
	struct row_list **link = &route->secrets;

	for (size_t count = 1; *link; link = &(*link)->next, count++)
		if ((*link)->row == secret || count == ROUTE_SECRETS_MAX)
			return;
	*link = ARENA_NEW(&aggregator->arena, struct row_list, 1);
	(*link)->row = secret;
}

static void add_time(struct aggregator *aggregator, int64_t time, const struct figures *figures)
{
	if (time <= 0)
		return;
	if (aggregator->first == 0 || time < aggregator->first)
		aggregator->first = time;
	if (time > aggregator->last)
		aggregator->last = time;
	timeline_add(&aggregator->timeline, time,
	             (struct timeline_bar){figures->calls, figures->refused});
}

void aggregator_add(struct aggregator *aggregator, const struct audit_entry *call)
{
	if (facts_is_admin(call))
		return;

	bool is_refused = audit_entry_is_denied(call), is_lookup = facts_is_lookup(call);
	struct sandbox_row *sandbox = find_sandbox(aggregator, call);
	struct route_row *route = find_route(aggregator, sandbox, call, !is_refused && !is_lookup);
	struct model_usage usage;
	struct figures figures = {
		.calls = facts_count(call),
		.refused = is_refused ? facts_count(call) : 0,
		.lookups = is_lookup ? facts_count(call) : 0,
		.sent = call->sent,
		.received = call->received,
	};

	if (facts_usage(call, &usage)) {
		figures.input_tokens = usage.input;
		figures.output_tokens = usage.output;
		figures.estimated = facts_has_flag(call, "usage_estimated");
		add_named(aggregator, &aggregator->models, REPORT_MODELS, usage.model, &figures);
	}
	for (size_t i = 0; i < call->secrets.count; i++)
		list_secret(aggregator, &route->row,
		            add_named(aggregator, &aggregator->secrets, REPORT_SECRETS,
		                      call->secrets.items[i], &figures));
	if (is_refused)
		add_named(aggregator, &aggregator->reasons, REPORT_REASONS, call->reason, &figures);
	add_figures(&route->row.figures, &figures);
	add_time(aggregator, call->wall, &figures);
	findings_watch(&aggregator->findings,
	               &(struct observed_call){call, is_refused, is_lookup, sandbox->row.name,
	                                       &sandbox->watch,
	                                       route->row.name.length ? &route->watch : NULL});
}

void aggregator_remember(struct aggregator *aggregator, const struct audit_entry *call)
{
	if (!facts_is_lookup(call) && !audit_entry_is_denied(call))
		findings_remember(&aggregator->findings, call->host);
}

static int compare_rows(const void *left, const void *right)
{
	const struct report_row *a = *(const struct report_row *const *)left;
	const struct report_row *b = *(const struct report_row *const *)right;
	int order = facts_compare(a->sandbox, b->sandbox);

	if (a->figures.calls != b->figures.calls)
		return a->figures.calls > b->figures.calls ? -1 : 1;
	return order ? order : facts_compare(a->name, b->name);
}

static void make_room(struct report *report, enum report_table which, size_t count)
{
	report->tables[which].items = ARENA_NEW(&report->arena, const struct report_row *, count);
}

static void list_rows(struct report *report, enum report_table which, const struct table *table)
{
	struct report_rows *rows = &report->tables[which];
	const struct report_row *row;

	make_room(report, which, table->count);
	TABLE_EACH (row, table)
		rows->items[rows->count++] = row;
}

static void sum_into(struct report *report, struct table *table, struct slice name,
                     const struct figures *figures)
{
	struct report_row *row = table_get(table, name);

	if (!row) {
		row = ARENA_NEW(&report->arena, struct report_row, 1);
		row->name = name;
		table_put(table, name, row);
	}
	add_figures(&row->figures, figures);
}

static void sum_routes(const struct aggregator *aggregator, struct report *report)
{
	SCOPED(table_release) struct table sandboxes = {0};
	SCOPED(table_release) struct table hosts = {0};
	struct report_rows *routes = &report->tables[REPORT_ROUTES];
	const struct sandbox_row *sandbox;
	const struct report_row *route;

	make_room(report, REPORT_ROUTES,
	          aggregator->route_counts[0] + aggregator->route_counts[1] +
	              aggregator->sandboxes.count);
	TABLE_EACH (sandbox, &aggregator->sandboxes) {
		TABLE_EACH (route, &sandbox->routes) {
			routes->items[routes->count++] = route;
			sum_into(report, &sandboxes, route->sandbox, &route->figures);
			sum_into(report, &hosts, route->name, &route->figures);
			add_figures(&report->total, &route->figures);
		}
	}
	list_rows(report, REPORT_SANDBOXES, &sandboxes);
	list_rows(report, REPORT_HOSTS, &hosts);
}

static void flush_routes(struct aggregator *aggregator)
{
	const struct sandbox_row *sandbox;
	struct route_row *route;

	TABLE_EACH (sandbox, &aggregator->sandboxes)
		TABLE_EACH (route, &sandbox->routes)
			breadth_flush(&route->watch);
}

void aggregator_report(struct aggregator *aggregator, struct report *report)
{
	report->first = aggregator->first;
	report->last = aggregator->last;
	report->timeline = &aggregator->timeline;
	sum_routes(aggregator, report);
	list_rows(report, REPORT_SECRETS, &aggregator->secrets);
	list_rows(report, REPORT_MODELS, &aggregator->models);
	list_rows(report, REPORT_REASONS, &aggregator->reasons);
	for (enum report_table which = 0; which < REPORT_TABLE_COUNT; which++) {
		struct report_rows *rows = &report->tables[which];
		rows->unlisted = aggregator->unlisted[which == REPORT_HOSTS ? REPORT_ROUTES : which];
		qsort(rows->items, rows->count, sizeof(void *), compare_rows);
	}
	flush_routes(aggregator);
	findings_report(&aggregator->findings, report);
}

void aggregator_write_json(struct buffer *out, struct aggregator *aggregator, size_t most)
{
	SCOPED(report_release) struct report report = {0};

	aggregator_report(aggregator, &report);
	report_write_json(out, &report, most);
}
