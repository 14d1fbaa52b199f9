/* What a worker has the keeper put to the operator, and the reply that each inquiry gets once. */
#pragma once

#include "base/reader.h"
#include "policy/policy.h"

enum {
	INQUIRIES_FOR_EACH_SANDBOX = 32,
	INQUIRY_METHOD_MAX = 32,
	INQUIRY_PATH_MAX = 4096,
	INQUIRY_OPERATION_MAX = 8192,
	INQUIRY_RULE_MAX = 1024,
	INQUIRY_REASON_MAX = 1024,
	INQUIRY_MAX = 16 * 1024,
};

enum inquiry_kind {
	INQUIRY_CALL,      /* held for where it goes */
	INQUIRY_OPERATION, /* held for what its body does */
	INQUIRY_REQUEST,   /* for a rule, at keymoat.internal; nothing waits */
	INQUIRY_KIND_COUNT
};

/* The slices are borrowed. */
struct inquiry {
	uint64_t serial; /* the worker's */
	enum inquiry_kind kind;
	struct slice sandbox;
	struct target target;      /* unless it is a request */
	struct slice operation;    /* the record's `detail`, which the keeper takes as mere text */
	struct slice rule, reason; /* of a request */
};

enum reply {
	REPLY_REFUSED,
	REPLY_APPROVED, /* with the user */
	REPLY_FILED,    /* for a request, with its id */
	REPLY_LATE,
	REPLY_FULL,
	REPLY_CLOSED, /* it was withdrawn, or its sandbox or the daemon is ending */
	REPLY_COUNT
};

/* Whether every field is within its cap and alphabet. */
MUST_USE bool inquiry_is_valid(const struct inquiry *inquiry);

void inquiry_encode(struct buffer *out, const struct inquiry *inquiry);

/* False unless it is valid. */
MUST_USE bool inquiry_decode(struct reader *body, struct inquiry *inquiry);
