#include "daemon/state/grant_table.h"

#include "base/hash.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Timers stop while the machine sleeps, so a long wait reads the clock this often. */
#define LONGEST_WAIT (10 * SECOND)

void short_id_choose(char (*id)[SHORT_ID_SIZE], const struct table *taken)
{
	uint64_t number;

	do {
		random_fill(&number, sizeof number);
		snprintf(*id, sizeof *id, "%012" PRIx64, number >> 16);
	} while (table_get(taken, slice_of(*id)));
}

static void wait_for_end(struct active_grant *active)
{
	int64_t left = active->terms.ends - clock_boot();

	timer_set(&active->timer, left < 1 ? 1 : left < LONGEST_WAIT ? left : LONGEST_WAIT);
}

static void on_timer(struct timer *timer)
{
	struct active_grant *active = CONTAINER_OF(timer, struct active_grant, timer);

	if (clock_boot() < active->terms.ends)
		wait_for_end(active);
	else
		active->table->expire(active);
}

static bool read_exceptions(struct active_grant *active, struct rule_set *set, struct error *error)
{
	struct arena *arena = &active->store.arena;
	struct slice line;
	size_t count = 0;

	for (struct slice rest = active->except; rest.length; count++)
		slice_cut(&rest, '\n', &line);
	if (count == 0)
		return true;

	struct rule *rules = ARENA_NEW(arena, struct rule, count), *rule = rules;
	for (struct slice rest = active->except; rest.length; rule++) {
		slice_cut(&rest, '\n', &line);
		if (!rule_parse(line, RULE_DENY, arena, rule, error))
			return error_prefix(error, "except");
		rule->source = "grant";
	}
	set->except = rule_set_new(&active->store, RULE_DENY, rules, count);
	return true;
}

struct active_grant *active_grant_new(struct slice text, struct slice except, struct error *error)
{
	SCOPED(active_grant_release) struct active_grant *active = NEW(struct active_grant);
	struct rule *rule = STORE_NEW(&active->store, struct rule);

	timer_init(&active->timer, on_timer);
	if (text.length + except.length > GRANT_RULE_MAX) {
		error_write(error, "a grant's rule has at most %d bytes", GRANT_RULE_MAX);
		return NULL;
	}
	if (!rule_parse_grant(text, &active->store.arena, rule, error))
		return NULL;
	rule->source = "grant";

	struct rule_set *set = rule_set_new(&active->store, RULE_ALLOW, rule, 1);
	active->grant.rules = set;
	active->except = arena_copy(&active->store.arena, except);
	if (!read_exceptions(active, set, error))
		return NULL;
	if (protocol_of(rule->scheme)->needs_alias && !rule->is_address)
		(void)!host_parse(rule->host, &active->grant.alias_name);
	return STEAL(active);
}

void active_grant_free(struct active_grant *active)
{
	if (!active)
		return;
	grant_table_remove(active);
	list_remove(&active->link);
	timer_release(&active->timer);
	store_release(&active->store);
	free(active);
}

/* The terms are copied as raw bytes: only the keeper sends them, and both ends are one program. */
void active_grant_encode(struct buffer *out, const struct active_grant *active)
{
	buffer_add(out, slice_make(&active->terms, sizeof active->terms));
	buffer_add_counted(out, slice_of(active->grant.rules->rules->text), 2);
	buffer_add_counted(out, active->except, 2);
}

struct active_grant *active_grant_decode(struct reader *body)
{
	struct grant_terms terms;
	struct error unused;

	reader_copy(body, &terms, sizeof terms);
	struct slice rule = reader_counted(body, 2);
	struct slice except = reader_counted(body, 2);
	struct active_grant *active = reader_finished(body) && terms.balance < GRANT_BALANCE_SLOTS
	                                  ? active_grant_new(rule, except, &unused)
	                                  : NULL;
	if (active)
		active->terms = terms;
	return active;
}

static void describe_bound(struct buffer *out, const char *key, const char *left_key,
                           uint64_t bound, uint64_t left)
{
	if (bound) {
		jsonw_number(out, key, bound);
		jsonw_number(out, left_key, left);
	}
}

void active_grant_describe_bounds(struct buffer *out, const struct active_grant *active)
{
	const struct grant_terms *terms = &active->terms;
	const struct rule_set *except = active->grant.rules->except;

	if (except) {
		jsonw_open(out, "except", '[');
		for (size_t i = 0; i < except->count; i++)
			jsonw_text(out, NULL, except->rules[i].text);
		jsonw_close(out, ']');
	}
	jsonw_time(out, "expires", clock_wall() + (terms->ends - clock_boot()));
	describe_bound(out, "uses", "uses_left", terms->uses, atomic_load(&active->balance->uses));
	describe_bound(out, "bytes", "bytes_left", terms->bytes, atomic_load(&active->balance->bytes));
}

void active_grant_describe(struct buffer *out, const struct active_grant *active)
{
	jsonw_text(out, "id", active->terms.id);
	jsonw_text(out, "rule", active->grant.rules->rules->text);
	active_grant_describe_bounds(out, active);
}

/* Returns the sandbox's grant that comes before `next`, or NULL if `next` is its first. */
static struct active_grant *find_before(const struct active_grant *active, const struct grant *next)
{
	const struct grant *grant =
		table_get(&active->table->by_sandbox, slice_of(active->terms.sandbox));

	if (grant == next)
		return NULL;
	while (grant->next != next)
		grant = grant->next;
	return active_grant_of(grant);
}

static void put_first(struct active_grant *active)
{
	table_put(&active->table->by_sandbox, slice_of(active->terms.sandbox), &active->grant);
}

void grant_table_add(struct grant_table *table, struct active_grant *active, struct budget *budgets)
{
	active->table = table;
	active->balance = budgets_grant_balance(budgets, active->terms.balance);
	active->grant.uses_left = active->terms.uses ? &active->balance->uses : NULL;
	active->grant.alias = active->terms.alias;

	struct active_grant *last = find_before(active, NULL);
	if (last)
		last->grant.next = &active->grant;
	else
		put_first(active);
	table_put(&table->by_id, slice_of(active->terms.id), active);
	list_append(&table->all, &active->link);
	wait_for_end(active);
}

void grant_table_remove(struct active_grant *active)
{
	if (!active_grant_is_in_force(active))
		return;

	struct active_grant *before = find_before(active, &active->grant);
	if (before)
		before->grant.next = active->grant.next;
	else
		table_remove(&active->table->by_sandbox, slice_of(active->terms.sandbox));
	if (!before && active->grant.next)
		put_first(active_grant_of(active->grant.next));
	table_remove(&active->table->by_id, slice_of(active->terms.id));
	list_remove(&active->link);
	timer_clear(&active->timer);
}

void grant_table_release(struct grant_table *table)
{
	LIST_EACH (active, struct active_grant, link, &table->all)
		active_grant_free(active);
	table_release(&table->by_sandbox);
	table_release(&table->by_id);
}
