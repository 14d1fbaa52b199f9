/*
 * Admission is the sequence that every call and tunnel goes through before a byte of it may leave:
 * decide, wait for approval if the verdict asks for it, charge grants and budgets, and record. It
 * then charges the bytes that pass, and judges again when the policy or a grant changes.
 *
 * A call or a tunnel, the "owner", embeds a `struct admission` and fills in its target:
 *
 *     admission_decide()
 *     admission_proceed()  ->  `held` (and later one of the others), `allowed` or `refused`
 *     admission_record()   ->  `recorded` or `refused`
 *     admission_charge()       for each piece that passes
 *     admission_end()          at any point
 */
#pragma once

#include "daemon/worker/admission/approval_requests.h"
#include "daemon/worker/admission/call_log.h"
#include "daemon/worker/core/quota.h"

struct admission;

/* Each of these may end the admission. All but `recorded` may run before the cause returns. */
struct admission_owner {
	/*
	 * Fills `content`, for which it may write into `fields`. If it must first read more, it returns
	 * false, and calls admission_proceed() later. May be NULL.
	 */
	bool (*preview)(struct admission *admission, struct approval_content *content,
	                struct buffer *fields);
	/* The operator is being asked, and the keeper keeps the deadline. May run more than once. */
	void (*held)(struct admission *admission);
	/* The owner prepares what the record needs, and calls admission_record(). */
	void (*allowed)(struct admission *admission);
	/* The last chance to refuse, after the charge and before the record. May be NULL. */
	bool (*charged)(struct admission *admission, enum meter_kind meter, struct failure *failure);
	/* The record is in the file, so the owner may connect to the origin. */
	void (*recorded)(struct admission *admission);
	/* The owner records the refusal in `log` as it tells its client, and ends the admission. */
	void (*refused)(struct admission *admission, const struct failure *failure);
};

enum admission_state {
	ADMISSION_UNDECIDED, /* also while it waits for the operator */
	ADMISSION_ALLOWED,   /* it has taken one use of each grant in its verdict */
	ADMISSION_RECORDED,  /* the audit queue has its record, so the uses are not given back */
	ADMISSION_ENDED,
};

struct admission {
	const struct admission_owner *owner;
	enum admission_state state;
	enum audit_kind kind;
	struct target target;
	struct verdict verdict;
	struct call_log log;          /* `log.detail` is also shown to the operator */
	const struct swap_plan *plan; /* the secrets for the record, or NULL; the owner sets it */
	struct approval_requests *approval_requests;
	struct approval_waiter approval;
	bool awaits_preview; /* it is held, but the operator has not been asked yet */
	char *approver;      /* NULL until the operator approves */
};

/* `admission` must be zeroed. The caller's tenant must be set before the first decision. */
void admission_init(struct admission *admission, const struct admission_owner *owner,
                    enum audit_kind kind, struct caller caller,
                    struct approval_requests *approval_requests);

/* Sets the verdict for the target, and does nothing else. Call it again if the target changes. */
void admission_decide(struct admission *admission);

/* Acts on the verdict, once the target is complete. */
void admission_proceed(struct admission *admission);

static inline bool admission_is_held(const struct admission *admission)
{
	return admission->approval.open != NULL || admission->awaits_preview;
}

/* The bytes that are charged before the record. */
struct admission_cost {
	size_t body;      /* of the body so far; grants count only these */
	uint64_t sent;    /* all that the sandbox has chosen so far, the body included */
	uint64_t to_send; /* announced: they must fit now, and are charged as they come */
};

/* Charges one request and `cost`, and queues the record. */
void admission_record(struct admission *admission, struct admission_cost cost);

/*
 * Charges `data` to the grants and to `limit`, and shortens it to what could be paid for. False if
 * it was shortened. Before the record this does nothing, since admission_record() charges for it.
 */
MUST_USE bool admission_charge(struct admission *admission, enum limit limit, struct slice *data,
                               struct failure *failure);

/* After a change of the policy or the grants, renews the verdict. admission_enforce() follows. */
void admission_decide_again(struct admission *admission);

/*
 * Acts on a renewed verdict: one that was held proceeds, and one that is no longer allowed is
 * refused. True if neither happened, so that the owner can go on to its own checks.
 */
bool admission_enforce(struct admission *admission);

/* What a record of this call or tunnel says. */
struct call_log_facts admission_facts(const struct admission *admission);

/*
 * Ends the record, if it is open. An admission that is still held is recorded as not approved, and
 * one that was never recorded gives back the uses of its grants. May be called twice.
 */
void admission_end(struct admission *admission, bool complete);
