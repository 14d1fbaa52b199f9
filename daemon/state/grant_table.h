/*
 * The table of the grants in force, of which the keeper and each worker have a copy. What is left
 * of a grant's uses and bytes is its balance, which is in shared memory.
 */
#pragma once

#include "base/reader.h"
#include "daemon/io/loop.h"
#include "daemon/state/budget.h"
#include "policy/decide/grant.h"

enum {
	GRANTS_MAX = GRANT_BALANCE_SLOTS / 4, /* so that a freed balance is not reused soon */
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
	struct slice except; /* as active_grant_new() got it */
	struct grant_table *table;
	struct link link; /* in its table's `all`, while it is in force */
	struct timer timer;
};

struct grant_table {
	struct table by_sandbox; /* what `policy.grants` borrows */
	struct table by_id;
	struct list all; /* oldest first */
	/* Runs from the loop when a grant's time is over. Set it before adding a grant. */
	void (*expire)(struct active_grant *active);
};

static inline struct active_grant *active_grant_of(const struct grant *grant)
{
	return (struct active_grant *)grant;
}

static inline bool active_grant_is_in_force(const struct active_grant *active)
{
	return active->table && active->link.list == &active->table->all;
}

/* Chooses twelve random hexadecimal digits that are not a key in `taken`. */
void short_id_choose(char (*id)[SHORT_ID_SIZE], const struct table *taken);

/*
 * `except` has a rule on each line, for the calls that the grant leaves out. The new grant is in no
 * table, and has no terms. Returns NULL for a bad rule.
 */
MUST_USE struct active_grant *active_grant_new(struct slice rule, struct slice except,
                                               struct error *error);

/* Also removes the grant from its table. Accepts NULL. */
void active_grant_free(struct active_grant *active);
DEFINE_RELEASE(active_grant_release, struct active_grant, active_grant_free)

void active_grant_encode(struct buffer *out, const struct active_grant *active);
MUST_USE struct active_grant *active_grant_decode(struct reader *body);

/* Each adds members to an open JSON object. The second adds the id and the rule to the bounds. */
void active_grant_describe_bounds(struct buffer *out, const struct active_grant *active);
void active_grant_describe(struct buffer *out, const struct active_grant *active);

void grant_table_add(struct grant_table *table, struct active_grant *active,
                     struct budget *budgets);

/* After this, no verdict uses the grant. May be called twice. */
void grant_table_remove(struct active_grant *active);

void grant_table_release(struct grant_table *table);
