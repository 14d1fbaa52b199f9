/*
 * The grants in force, as the keeper and each worker hold them. What is left of a grant's uses and
 * bytes is its tally, in shared memory.
 */
#pragma once

#include "base/reader.h"
#include "daemon/io/loop.h"
#include "daemon/state/budget.h"
#include "policy/decide/grant.h"

enum {
	GRANTS_MAX = GRANT_BALANCE_SLOTS / 4, /* so that a tally rests long before it is used again */
	GRANT_RULE_MAX = 14 * 1024,
	SHORT_ID_SIZE = 13,
};

struct grant_terms {
	char id[SHORT_ID_SIZE];
	char sandbox[POLICY_SANDBOX_NAME_MAX + 1];
	int64_t ends;         /* by clock_boot(), so that a machine's sleep lengthens nothing */
	uint64_t uses, bytes; /* 0 for no bound */
	uint32_t balance;
	struct address alias;
};

struct active_grant {
	struct grant grant; /* first, for active_grant_of() */
	struct grant_terms terms;
	struct grant_balance *balance;
	struct store store;
	struct grant_table *table;
	struct link link; /* in its book's `all`, while it is in force */
	struct timer timer;
};

struct grant_table {
	struct table by_sandbox; /* what `policy.grants` borrows */
	struct table by_id;
	struct list all; /* oldest first */
	void (*expire)(
		struct active_grant *active_grant); /* from the loop; set it before the first grant */
};

static inline struct active_grant *active_grant_of(const struct grant *grant)
{
	return (struct active_grant *)grant;
}

static inline bool active_grant_is_in_force(const struct active_grant *active_grant)
{
	return active_grant->table && active_grant->link.list == &active_grant->table->all;
}

/* Twelve random hexadecimal digits that `taken` has no entry for. */
void short_id_choose(char (*id)[SHORT_ID_SIZE], const struct table *taken);

/* In no book yet, and with no terms. NULL for a bad rule. */
MUST_USE struct active_grant *active_grant_new(struct slice rule, struct error *error);

/* Also takes it out of force. Accepts NULL. */
void active_grant_free(struct active_grant *active_grant);
DEFINE_RELEASE(active_grant_release, struct active_grant, active_grant_free)

void active_grant_encode(struct buffer *out, const struct active_grant *active_grant);
MUST_USE struct active_grant *active_grant_decode(struct reader *body);

/* Each adds members to a JSON object: its bounds; and with them its id and rule. */
void active_grant_describe_bounds(struct buffer *out, const struct active_grant *active_grant);
void active_grant_describe(struct buffer *out, const struct active_grant *active_grant);

void grant_table_add(struct grant_table *table, struct active_grant *active_grant,
                     struct budget *budgets);

/* No verdict finds it from now on. May be called twice. */
void grant_table_remove(struct active_grant *active_grant);

void grant_table_release(struct grant_table *table);
