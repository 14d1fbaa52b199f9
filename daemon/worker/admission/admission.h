/*
 * What lets one call or tunnel go: its verdict, the uses and bytes of the grants in that, and the
 * operator's approval where it asks for one.
 */
#pragma once

#include "daemon/worker/admission/approval_requests.h"
#include "daemon/worker/admission/call_log.h"

enum admission_result {
	ADMISSION_REFUSED, /* with a failure */
	ADMISSION_HELD,    /* `resume` will run, unless it is released or settled otherwise before */
	ADMISSION_ALLOWED,
};

struct admission {
	struct call_log *log; /* is given `grant` and `approved_by` */
	const struct target *target;
	struct verdict *verdict;
	/* The operator has answered, or time is up: settle it again. From the loop. */
	void (*resume)(struct admission *admission);

	struct approval_waiter approval_waiter;
	bool is_under_way; /* it was allowed, and has spent its uses */
	bool is_recorded;  /* the owner sets it once call_log_begin() has taken the call */
	bool approved, is_refused;
	enum reply refusal;
	char *approver;
};

/* The three parts must last as long as it does. */
void admission_init(struct admission *admission, struct call_log *log, const struct target *target,
                    struct verdict *verdict, void (*resume)(struct admission *admission));

/*
 * Acts on the verdict, which must be current and rest on all the facts: spends a use of its grants,
 * or asks the operator, who is shown `log.detail`. Not for one that is under way.
 */
MUST_USE enum admission_result admission_settle(struct admission *admission,
                                                struct failure *failure);

/* Sets the verdict again once the policy or the grants have changed. It spends and asks nothing. */
void admission_review(struct admission *admission);

static inline bool admission_is_held(const struct admission *admission)
{
	return admission->approval_waiter.open != NULL;
}

/* Charges the grants for `*length` bytes, and cuts that to what they allow. False if it had to. */
MUST_USE bool admission_pass(struct admission *admission, size_t *length, struct failure *failure);

/*
 * Call it after call_log_end(). A call that is still held is recorded as not approved, and one that
 * ends before its first record gives its uses back.
 */
void admission_release(struct admission *admission);
