/*
 * What lets one call or tunnel go: its verdict, the uses and bytes of the grants in that, and the
 * operator's approval where it asks for one.
 */
#pragma once

#include "daemon/worker/admission/call_log.h"

enum leave {
	LEAVE_REFUSED, /* with a failure */
	LEAVE_HELD,    /* `resume` will run, unless it is released or settled otherwise before */
	LEAVE_GIVEN,
};

struct warrant {
	struct entry *entry; /* is given `grant` and `approved_by` */
	const struct target *target;
	struct verdict *verdict;
	/* The operator has answered, or time is up: settle it again. From the loop. */
	void (*resume)(struct warrant *warrant);

	struct inquirer inquirer;
	bool is_under_way; /* it was allowed, and has spent its uses */
	bool is_recorded;  /* the owner sets it once entry_begin() has taken the call */
	bool approved, is_refused;
	enum reply refusal;
	char *approver;
};

/* The three parts must last as long as it does. */
void warrant_init(struct warrant *warrant, struct entry *entry, const struct target *target,
                  struct verdict *verdict, void (*resume)(struct warrant *warrant));

/*
 * Acts on the verdict, which must be current and rest on all the facts: spends a use of its grants,
 * or asks the operator, who is shown `entry.detail`. Not for one that is under way.
 */
MUST_USE enum leave warrant_settle(struct warrant *warrant, struct failure *failure);

/* Sets the verdict again once the policy or the grants have changed. It spends and asks nothing. */
void warrant_review(struct warrant *warrant);

static inline bool warrant_is_held(const struct warrant *warrant)
{
	return warrant->inquirer.open != NULL;
}

/* Charges the grants for `*length` bytes, and cuts that to what they allow. False if it had to. */
MUST_USE bool warrant_pass(struct warrant *warrant, size_t *length, struct failure *failure);

/*
 * Call it after entry_end(). A call that is still held is recorded as not approved, and one that
 * ends before its first record gives its uses back.
 */
void warrant_release(struct warrant *warrant);
