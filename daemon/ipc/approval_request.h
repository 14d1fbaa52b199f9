/* What a worker has the keeper put to the operator, and the reply that each inquiry gets once. */
#pragma once

#include "base/reader.h"
#include "policy/policy.h"

enum {
	APPROVAL_REQUESTS_FOR_EACH_SANDBOX = 32,
	APPROVAL_REQUEST_METHOD_MAX = 32,
	APPROVAL_REQUEST_PATH_MAX = 4096,
	APPROVAL_REQUEST_OPERATION_MAX = 8192,
	APPROVAL_REQUEST_RULE_MAX = 1024,
	APPROVAL_REQUEST_REASON_MAX = 1024,
	APPROVAL_REQUEST_MAX = 16 * 1024,
};

enum approval_request_kind {
	APPROVAL_REQUEST_CALL,      /* held for where it goes */
	APPROVAL_REQUEST_OPERATION, /* held for what its body does */
	APPROVAL_REQUEST_REQUEST,   /* for a rule, at keymoat.internal; nothing waits */
	APPROVAL_REQUEST_KIND_COUNT
};

/* The slices are borrowed. */
struct approval_request {
	uint64_t serial; /* the worker's */
	enum approval_request_kind kind;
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
MUST_USE bool approval_request_is_valid(const struct approval_request *request);

void approval_request_encode(struct buffer *out, const struct approval_request *request);

/* False unless it is valid. */
MUST_USE bool approval_request_decode(struct reader *body, struct approval_request *request);
