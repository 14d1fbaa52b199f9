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

static void wait_for_end(struct active_grant *active_grant)
{
	int64_t left = active_grant->terms.ends - clock_boot();

	timer_set(&active_grant->timer, left < 1 ? 1 : left < LONGEST_WAIT ? left : LONGEST_WAIT);
}

static void on_timer(struct timer *timer)
{
	struct active_grant *active_grant = CONTAINER_OF(timer, struct active_grant, timer);

	if (clock_boot() < active_grant->terms.ends)
		wait_for_end(active_grant);
	else
		active_grant->table->expire(active_grant);
}

struct active_grant *active_grant_new(struct slice text, struct error *error)
{
	SCOPED(active_grant_release) struct active_grant *active_grant = NEW(struct active_grant);
	struct rule *rule = STORE_NEW(&active_grant->store, struct rule);

	timer_init(&active_grant->timer, on_timer);
	if (text.length > GRANT_RULE_MAX) {
		error_write(error, "a grant's rule has at most %d bytes", GRANT_RULE_MAX);
		return NULL;
	}
	if (!rule_parse_grant(text, &active_grant->store.arena, rule, error))
		return NULL;
	rule->source = "grant";
	active_grant->grant.rules = rule_set_new(&active_grant->store, RULE_ALLOW, rule, 1);
	if (protocol_of(rule->scheme)->needs_alias && !rule->is_address)
		(void)!host_parse(rule->host, &active_grant->grant.alias_name);
	return STEAL(active_grant);
}

void active_grant_free(struct active_grant *active_grant)
{
	if (!active_grant)
		return;
	grant_table_remove(active_grant);
	list_remove(&active_grant->link);
	timer_release(&active_grant->timer);
	store_release(&active_grant->store);
	free(active_grant);
}

/* The terms are copied as raw bytes: only the keeper sends them, and both ends are one program. */
void active_grant_encode(struct buffer *out, const struct active_grant *active_grant)
{
	buffer_add(out, slice_make(&active_grant->terms, sizeof active_grant->terms));
	buffer_add_counted(out, slice_of(active_grant->grant.rules->rules->text), 2);
}

struct active_grant *active_grant_decode(struct reader *body)
{
	struct grant_terms terms;
	struct error unused;

	reader_copy(body, &terms, sizeof terms);
	struct slice rule = reader_counted(body, 2);
	struct active_grant *active_grant = reader_finished(body) && terms.balance < GRANT_BALANCE_SLOTS
	                                        ? active_grant_new(rule, &unused)
	                                        : NULL;
	if (active_grant)
		active_grant->terms = terms;
	return active_grant;
}

static void describe_bound(struct buffer *out, const char *key, const char *left_key,
                           uint64_t bound, uint64_t left)
{
	if (bound) {
		jsonw_number(out, key, bound);
		jsonw_number(out, left_key, left);
	}
}

void active_grant_describe_bounds(struct buffer *out, const struct active_grant *active_grant)
{
	const struct grant_terms *terms = &active_grant->terms;
	char storage[32];
	struct buffer expires = buffer_fixed(storage, sizeof storage);

	clock_format(&expires, clock_wall() + (terms->ends - clock_boot()));
	jsonw_string(out, "expires", buffer_slice(&expires));
	describe_bound(out, "uses", "uses_left", terms->uses,
	               atomic_load(&active_grant->balance->uses));
	describe_bound(out, "bytes", "bytes_left", terms->bytes,
	               atomic_load(&active_grant->balance->bytes));
}

void active_grant_describe(struct buffer *out, const struct active_grant *active_grant)
{
	jsonw_text(out, "id", active_grant->terms.id);
	jsonw_text(out, "rule", active_grant->grant.rules->rules->text);
	active_grant_describe_bounds(out, active_grant);
}

/* Returns the sandbox's grant that comes before `next`, or NULL if `next` is its first. */
static struct active_grant *find_before(const struct active_grant *active_grant,
                                        const struct grant *next)
{
	const struct grant *grant =
		table_get(&active_grant->table->by_sandbox, slice_of(active_grant->terms.sandbox));

	if (grant == next)
		return NULL;
	while (grant->next != next)
		grant = grant->next;
	return active_grant_of(grant);
}

static void put_first(struct active_grant *active_grant)
{
	table_put(&active_grant->table->by_sandbox, slice_of(active_grant->terms.sandbox),
	          &active_grant->grant);
}

void grant_table_add(struct grant_table *table, struct active_grant *active_grant,
                     struct budget *budgets)
{
	active_grant->table = table;
	active_grant->balance = budgets_grant_balance(budgets, active_grant->terms.balance);
	active_grant->grant.uses_left = active_grant->terms.uses ? &active_grant->balance->uses : NULL;
	active_grant->grant.alias = active_grant->terms.alias;

	struct active_grant *last = find_before(active_grant, NULL);
	if (last)
		last->grant.next = &active_grant->grant;
	else
		put_first(active_grant);
	table_put(&table->by_id, slice_of(active_grant->terms.id), active_grant);
	list_append(&table->all, &active_grant->link);
	wait_for_end(active_grant);
}

void grant_table_remove(struct active_grant *active_grant)
{
	if (!active_grant_is_in_force(active_grant))
		return;

	struct active_grant *before = find_before(active_grant, &active_grant->grant);
	if (before)
		before->grant.next = active_grant->grant.next;
	else
		table_remove(&active_grant->table->by_sandbox, slice_of(active_grant->terms.sandbox));
	if (!before && active_grant->grant.next)
		put_first(active_grant_of(active_grant->grant.next));
	table_remove(&active_grant->table->by_id, slice_of(active_grant->terms.id));
	list_remove(&active_grant->link);
	timer_clear(&active_grant->timer);
}

void grant_table_release(struct grant_table *table)
{
	LIST_EACH (active_grant, struct active_grant, link, &table->all)
		active_grant_free(active_grant);
	table_release(&table->by_sandbox);
	table_release(&table->by_id);
}
