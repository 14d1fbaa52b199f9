#include "daemon/state/grant_table.h"

#include "base/hash.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Timers stand still while the machine sleeps, so a long one looks at the clock this often. */
#define LONGEST_WAIT (10 * SECOND)

void short_id_choose(char (*id)[SHORT_ID_SIZE], const struct table *taken)
{
	uint64_t number;

	do {
		random_fill(&number, sizeof number);
		snprintf(*id, sizeof *id, "%012" PRIx64, number >> 16);
	} while (table_get(taken, slice_of(*id)));
}

static void wait_for_end(struct booked *booked)
{
	int64_t left = booked->terms.ends - clock_boot();

	timer_set(&booked->timer, left < 1 ? 1 : left < LONGEST_WAIT ? left : LONGEST_WAIT);
}

static void on_timer(struct timer *timer)
{
	struct booked *booked = CONTAINER_OF(timer, struct booked, timer);

	if (clock_boot() < booked->terms.ends)
		wait_for_end(booked);
	else
		booked->book->expire(booked);
}

struct booked *booked_new(struct slice text, struct error *error)
{
	SCOPED(booked_release) struct booked *booked = NEW(struct booked);
	struct rule *rule = STORE_NEW(&booked->store, struct rule);

	timer_init(&booked->timer, on_timer);
	if (text.length > GRANT_RULE_MAX) {
		error_write(error, "a grant's rule has at most %d bytes", GRANT_RULE_MAX);
		return NULL;
	}
	if (!rule_parse_grant(text, &booked->store.arena, rule, error))
		return NULL;
	rule->source = "grant";
	booked->grant.rules = rule_set_new(&booked->store, RULE_ALLOW, rule, 1);
	if (rule->scheme == SCHEME_TCP && !rule->is_address)
		(void)!host_parse(rule->host, &booked->grant.alias_name);
	return STEAL(booked);
}

void booked_free(struct booked *booked)
{
	if (!booked)
		return;
	grant_book_remove(booked);
	list_remove(&booked->link);
	timer_release(&booked->timer);
	store_release(&booked->store);
	free(booked);
}

/* Only the keeper writes these, and both ends are one program. */
void booked_encode(struct buffer *out, const struct booked *booked)
{
	buffer_add(out, slice_make(&booked->terms, sizeof booked->terms));
	buffer_add_counted(out, slice_of(booked->grant.rules->rules->text), 2);
}

struct booked *booked_decode(struct reader *body)
{
	struct grant_terms terms;
	struct error unused;

	reader_copy(body, &terms, sizeof terms);
	struct slice rule = reader_counted(body, 2);
	struct booked *booked =
		reader_finished(body) && terms.tally < TALLY_SLOTS ? booked_new(rule, &unused) : NULL;
	if (booked)
		booked->terms = terms;
	return booked;
}

static void describe_bound(struct buffer *out, const char *key, const char *left_key,
                           uint64_t bound, uint64_t left)
{
	if (bound) {
		jsonw_number(out, key, bound);
		jsonw_number(out, left_key, left);
	}
}

void booked_describe_bounds(struct buffer *out, const struct booked *booked)
{
	const struct grant_terms *terms = &booked->terms;
	char storage[32];
	struct buffer expires = buffer_fixed(storage, sizeof storage);

	clock_format(&expires, clock_wall() + (terms->ends - clock_boot()));
	jsonw_string(out, "expires", buffer_slice(&expires));
	describe_bound(out, "uses", "uses_left", terms->uses, atomic_load(&booked->tally->uses));
	describe_bound(out, "bytes", "bytes_left", terms->bytes, atomic_load(&booked->tally->bytes));
}

void booked_describe(struct buffer *out, const struct booked *booked)
{
	jsonw_text(out, "id", booked->terms.id);
	jsonw_text(out, "rule", booked->grant.rules->rules->text);
	booked_describe_bounds(out, booked);
}

/* The grant of the same sandbox that `next` follows, or NULL if it would be the first. */
static struct booked *find_before(const struct booked *booked, const struct grant *next)
{
	const struct grant *grant =
		table_get(&booked->book->by_sandbox, slice_of(booked->terms.sandbox));

	if (grant == next)
		return NULL;
	while (grant->next != next)
		grant = grant->next;
	return booked_of(grant);
}

static void put_first(struct booked *booked)
{
	table_put(&booked->book->by_sandbox, slice_of(booked->terms.sandbox), &booked->grant);
}

void grant_book_add(struct grant_book *book, struct booked *booked, struct budget *budgets)
{
	booked->book = book;
	booked->tally = budgets_tally(budgets, booked->terms.tally);
	booked->grant.uses_left = booked->terms.uses ? &booked->tally->uses : NULL;
	booked->grant.alias = booked->terms.alias;

	struct booked *last = find_before(booked, NULL);
	if (last)
		last->grant.next = &booked->grant;
	else
		put_first(booked);
	table_put(&book->by_id, slice_of(booked->terms.id), booked);
	list_append(&book->all, &booked->link);
	wait_for_end(booked);
}

void grant_book_remove(struct booked *booked)
{
	if (!booked_is_in_force(booked))
		return;

	struct booked *before = find_before(booked, &booked->grant);
	if (before)
		before->grant.next = booked->grant.next;
	else
		table_remove(&booked->book->by_sandbox, slice_of(booked->terms.sandbox));
	if (!before && booked->grant.next)
		put_first(booked_of(booked->grant.next));
	table_remove(&booked->book->by_id, slice_of(booked->terms.id));
	list_remove(&booked->link);
	timer_clear(&booked->timer);
}

void grant_book_release(struct grant_book *book)
{
	LIST_EACH (booked, struct booked, link, &book->all)
		booked_free(booked);
	table_release(&book->by_sandbox);
	table_release(&book->by_id);
}
