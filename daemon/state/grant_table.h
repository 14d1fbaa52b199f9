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
	GRANTS_MAX = TALLY_SLOTS / 4, /* so that a tally rests long before it is used again */
	GRANT_RULE_MAX = 14 * 1024,
	SHORT_ID_SIZE = 13,
};

struct grant_terms {
	char id[SHORT_ID_SIZE];
	char sandbox[POLICY_SANDBOX_NAME_MAX + 1];
	int64_t ends;         /* by clock_boot(), so that a machine's sleep lengthens nothing */
	uint64_t uses, bytes; /* 0 for no bound */
	uint32_t tally;
	struct address alias;
};

struct booked {
	struct grant grant; /* first, for booked_of() */
	struct grant_terms terms;
	struct tally *tally;
	struct store store;
	struct grant_book *book;
	struct link link; /* in its book's `all`, while it is in force */
	struct timer timer;
};

struct grant_book {
	struct table by_sandbox; /* what `policy.grants` borrows */
	struct table by_id;
	struct list all;                       /* oldest first */
	void (*expire)(struct booked *booked); /* from the loop; set it before the first grant */
};

static inline struct booked *booked_of(const struct grant *grant)
{
	return (struct booked *)grant;
}

static inline bool booked_is_in_force(const struct booked *booked)
{
	return booked->book && booked->link.list == &booked->book->all;
}

/* Twelve random hexadecimal digits that `taken` has no entry for. */
void short_id_choose(char (*id)[SHORT_ID_SIZE], const struct table *taken);

/* In no book yet, and with no terms. NULL for a bad rule. */
MUST_USE struct booked *booked_new(struct slice rule, struct error *error);

/* Also takes it out of force. Accepts NULL. */
void booked_free(struct booked *booked);
DEFINE_RELEASE(booked_release, struct booked, booked_free)

void booked_encode(struct buffer *out, const struct booked *booked);
MUST_USE struct booked *booked_decode(struct reader *body);

/* Each adds members to a JSON object: its bounds; and with them its id and rule. */
void booked_describe_bounds(struct buffer *out, const struct booked *booked);
void booked_describe(struct buffer *out, const struct booked *booked);

void grant_book_add(struct grant_book *book, struct booked *booked, struct budget *budgets);

/* No verdict finds it from now on. May be called twice. */
void grant_book_remove(struct booked *booked);

void grant_book_release(struct grant_book *book);
