/*
 * The reasons why a call is refused or fails. A new reason is a value here and a row in reason.c.
 * Users see the names in answers, audit records and metrics, so a name never changes.
 */
#pragma once

#include "base/slice.h"

enum reason {
	REASON_NOT_ALLOWED, /* zero, so that a zeroed verdict is a refusal */
	REASON_DENIED,
	REASON_MALFORMED,
	REASON_AMBIGUOUS_PATH,
	REASON_TOO_LARGE,
	REASON_PRIVATE_ADDRESS,
	REASON_SECRET_OUT_OF_SCOPE,
	REASON_FOREIGN_CREDENTIAL,
	REASON_NOT_APPROVED,
	REASON_GIT_REF,
	REASON_GRAPHQL_OPERATION,
	REASON_MCP_TOOL,
	REASON_PROVIDER_FETCH,
	REASON_PACKAGE_NOT_ALLOWED,
	REASON_VALUE_NOT_ALLOWED,
	REASON_MODEL_NOT_ALLOWED,
	REASON_SECRET_LEAK,
	REASON_UNKNOWN_SANDBOX,
	REASON_AUTHORITY_MISMATCH,
	REASON_OVER_BUDGET,
	REASON_RESOLVE_FAILED,
	REASON_CONNECT_FAILED,
	REASON_ORIGIN_CERTIFICATE,
	REASON_ORIGIN_MALFORMED,
	REASON_ORIGIN_TIMEOUT,
	REASON_UNSCANNABLE,
	REASON_SECRET_UNAVAILABLE,
	REASON_AUDIT_UNAVAILABLE,
	REASON_CERTIFICATE_UNAVAILABLE,
	REASON_NONE,
};

struct reason_info {
	const char *name;        /* NULL for REASON_NONE */
	const char *proxy_error; /* for Proxy-Status (RFC 9209, 2.3) */
	unsigned status;         /* of the HTTP answer */
	bool denies;             /* keymoat refused the call; false if the origin failed */
	/* Optional: the rules alone decided, so `audit replay` can decide the call again. */
	bool is_from_rules;
	/* Optional, with `doubt`: such a call may be an attack. */
	bool is_suspicious;
	/* Optional: `audit suggest` offers no rule for such a call, and gives this explanation. */
	const char *doubt;
	/* The refusal's message. @ stands for the sandbox, and % for the call, written as a rule. */
	const char *sentence;
};

const struct reason_info *reason_info(enum reason reason);

MUST_USE bool reason_parse(struct slice name, enum reason *reason);
