/* A failure says why a call cannot go on. The sandbox is told it, unlike a `struct error`. */
#pragma once

#include "policy/decide/reason.h"

struct failure {
	enum reason reason;
	const char *cause;      /* may be NULL; it may quote only the name of an act or a package */
	unsigned status;        /* 0 for the reason's usual status */
	unsigned retry_seconds; /* for REASON_OVER_BUDGET; 0 if a retry may succeed at any time */
};

static inline struct failure failure_of(enum reason reason, const char *cause)
{
	return (struct failure){.reason = reason, .cause = cause};
}

/* Returns false, so that `return failure_set(...)` ends a function. */
static inline bool failure_set(struct failure *failure, enum reason reason, const char *cause)
{
	*failure = failure_of(reason, cause);
	return false;
}

static inline bool failure_malformed(struct failure *failure, const char *cause)
{
	return failure_set(failure, REASON_MALFORMED, cause);
}

static inline unsigned failure_status(const struct failure *failure)
{
	return failure->status ? failure->status : reason_info(failure->reason)->status;
}
