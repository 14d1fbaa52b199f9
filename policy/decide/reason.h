/* Why a call was refused or failed. The names are part of the interface. */
#pragma once

#include "base/slice.h"

enum reason {
	REASON_NOT_ALLOWED, /* zero, so that a verdict that nobody filled in refuses */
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
	bool denies;             /* keymoat said no, as opposed to an origin that failed */
};

const struct reason_info *reason_info(enum reason reason);

MUST_USE bool reason_parse(struct slice name, enum reason *reason);
