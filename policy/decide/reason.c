#include "policy/decide/reason.h"

static const struct reason_info reasons[REASON_NONE + 1] = {
	[REASON_NOT_ALLOWED] = {"not_allowed", "http_request_denied", 403, true},
	[REASON_DENIED] = {"denied", "http_request_denied", 403, true},
	[REASON_MALFORMED] = {"malformed", "http_request_error", 400, true},
	[REASON_AMBIGUOUS_PATH] = {"ambiguous_path", "http_request_error", 400, true},
	[REASON_TOO_LARGE] = {"too_large", "http_request_error", 431, true},
	[REASON_PRIVATE_ADDRESS] = {"private_address", "destination_ip_prohibited", 403, true},
	[REASON_SECRET_OUT_OF_SCOPE] = {"secret_out_of_scope", "http_request_denied", 403, true},
	[REASON_FOREIGN_CREDENTIAL] = {"foreign_credential", "http_request_denied", 403, true},
	[REASON_NOT_APPROVED] = {"not_approved", "http_request_denied", 403, true},
	[REASON_GIT_REF] = {"git_ref", "http_request_denied", 403, true},
	[REASON_GRAPHQL_OPERATION] = {"graphql_operation", "http_request_denied", 403, true},
	[REASON_MCP_TOOL] = {"mcp_tool", "http_request_denied", 403, true},
	[REASON_PROVIDER_FETCH] = {"provider_fetch", "http_request_denied", 403, true},
	[REASON_UNKNOWN_SANDBOX] = {"unknown_sandbox", "http_request_denied", 407, true},
	[REASON_AUTHORITY_MISMATCH] = {"authority_mismatch", "http_request_error", 421, true},
	[REASON_OVER_BUDGET] = {"over_budget", "http_request_error", 429, true},
	[REASON_RESOLVE_FAILED] = {"resolve_failed", "dns_error", 502, false},
	[REASON_CONNECT_FAILED] = {"connect_failed", "destination_unavailable", 502, false},
	[REASON_ORIGIN_CERTIFICATE] = {"origin_certificate", "tls_certificate_error", 502, false},
	[REASON_ORIGIN_MALFORMED] = {"origin_malformed", "http_protocol_error", 502, false},
	[REASON_UNSCANNABLE] = {"unscannable", "http_protocol_error", 502, false},
	[REASON_ORIGIN_TIMEOUT] = {"origin_timeout", "http_response_timeout", 504, false},
	[REASON_SECRET_UNAVAILABLE] = {"secret_unavailable", "proxy_configuration_error", 503, true},
	[REASON_AUDIT_UNAVAILABLE] = {"audit_unavailable", "proxy_internal_error", 503, true},
	[REASON_CERTIFICATE_UNAVAILABLE] = {"certificate_unavailable", "proxy_internal_error", 503,
                                        true},
};

const struct reason_info *reason_info(enum reason reason)
{
	return &reasons[reason];
}

bool reason_parse(struct slice name, enum reason *reason)
{
	for (*reason = 0; *reason < REASON_NONE; ++*reason)
		if (slice_equal(name, slice_of(reasons[*reason].name)))
			return true;
	return false;
}
