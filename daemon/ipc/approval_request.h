/*
 * The message in which a worker asks for the operator's approval, and the keeper's one reply to it.
 */
#pragma once

#include "base/fields.h"
#include "base/reader.h"
#include "policy/policy.h"

enum {
	APPROVAL_REQUESTS_FOR_EACH_SANDBOX = 32,
	APPROVAL_REQUEST_METHOD_MAX = 32,
	APPROVAL_REQUEST_PATH_MAX = 4096,
	APPROVAL_REQUEST_OPERATION_MAX = 8192,
	APPROVAL_REQUEST_RULE_MAX = 1024,
	APPROVAL_REQUEST_REASON_MAX = 1024,
	APPROVAL_BODY_MAX = 64 * 1024,
	APPROVAL_HEAD_MAX = 80 * 1024, /* for the query and the fields; more than a request can have */
	APPROVAL_REQUEST_MAX = 16 * 1024 + APPROVAL_HEAD_MAX + APPROVAL_BODY_MAX,
};

enum approval_request_kind {
	APPROVAL_REQUEST_CALL,      /* a call is held because of where it goes */
	APPROVAL_REQUEST_OPERATION, /* a call is held because of what its body does */
	APPROVAL_REQUEST_REQUEST,   /* a sandbox asks keymoat.internal for a rule; no call is held */
	APPROVAL_REQUEST_KIND_COUNT
};

/* What a held call says, as its sandbox sent it. It is shown, and never recorded. */
struct approval_content {
	struct slice query;  /* with its '?' */
	struct slice fields; /* what approval_content_add_field() writes */
	struct slice body;   /* its start */
	bool has_more;       /* the body goes on, or has not all come yet */
};

/* The slices are borrowed. */
struct approval_request {
	uint64_t serial; /* chosen by the worker, and repeated in the reply */
	enum approval_request_kind kind;
	struct slice sandbox;
	struct target target;      /* of a held call */
	struct slice operation;    /* the record's `detail`, which the keeper does not parse */
	struct slice rule, reason; /* of a request for a rule */
	struct approval_content content;
};

enum reply {
	REPLY_REFUSED,
	REPLY_APPROVED, /* its text is the user who approved */
	REPLY_FILED,    /* a request for a rule was accepted; its text is the id */
	REPLY_LATE,
	REPLY_FULL,
	REPLY_CLOSED, /* it was withdrawn, or its sandbox or the daemon is ending */
	REPLY_DECIDER_REFUSED,
	REPLY_DECIDER_FAILED,
	REPLY_COUNT
};

/* Whether every field is within its size limit and has only the allowed characters. */
MUST_USE bool approval_request_is_valid(const struct approval_request *request);

void approval_request_encode(struct buffer *out, const struct approval_request *request);

/* Returns false unless the request is valid. */
MUST_USE bool approval_request_decode(struct reader *body, struct approval_request *request);

void approval_content_add_field(struct buffer *fields, struct field field);

/* Returns false after the last field. */
MUST_USE bool approval_content_next_field(struct reader *fields, struct field *field);
