#include "policy/decide/reason.h"

/* clang-format off */
static const struct reason_info reasons[REASON_NONE + 1] = {
	[REASON_NOT_ALLOWED] = {"not_allowed", "http_request_denied", 403, true,
		.sentence = "No rule lets sandbox @ call %",
		.is_from_rules = true},
	[REASON_DENIED] = {"denied", "http_request_denied", 403, true,
		.sentence = "Sandbox @ is denied %",
		.is_from_rules = true},
	[REASON_MALFORMED] = {"malformed", "http_request_error", 400, true,
		.sentence = "The request is malformed"},
	[REASON_AMBIGUOUS_PATH] = {"ambiguous_path", "http_request_error", 400, true,
		.sentence = "Servers read this path in different ways; send it with no dot segment, "
		            "backslash or //",
		.is_from_rules = true,
		.doubt = "origins disagree on where its path leads",
		.is_suspicious = true},
	[REASON_TOO_LARGE] = {"too_large", "http_request_error", 431, true,
		.sentence = "The request is too large"},
	[REASON_PRIVATE_ADDRESS] = {"private_address", "destination_ip_prohibited", 403, true,
		.sentence = "% leads to an address that is not public, or to keymoat itself",
		.doubt = "it led to an address that is not public",
		.is_suspicious = true},
	[REASON_SECRET_OUT_OF_SCOPE] = {"secret_out_of_scope", "http_request_denied", 403, true,
		.sentence = "The secret in this request may not be used for %",
		.doubt = "it tried a secret outside its `to`",
		.is_suspicious = true},
	[REASON_FOREIGN_CREDENTIAL] = {"foreign_credential", "http_request_denied", 403, true,
		.sentence = "On the host of %, sandbox @ may use no credential but its own",
		.doubt = "it carried a credential that is not the sandbox's",
		.is_suspicious = true},
	[REASON_NOT_APPROVED] = {"not_approved", "http_request_denied", 403, true,
		.sentence = "The call % needs approval, and did not get it",
		.doubt = "it was held, and nobody approved it"},
	[REASON_GIT_REF] = {"git_ref", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not do this to the repository at %"},
	[REASON_GRAPHQL_OPERATION] = {"graphql_operation", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not run this GraphQL operation with %"},
	[REASON_MCP_TOOL] = {"mcp_tool", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not use this MCP tool with %"},
	[REASON_PROVIDER_FETCH] = {"provider_fetch", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not have the provider fetch an address with %"},
	[REASON_VALUE_NOT_ALLOWED] = {"value_not_allowed", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not send these values with %"},
	[REASON_MODEL_NOT_ALLOWED] = {"model_not_allowed", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not use this model with %"},
	[REASON_PACKAGE_NOT_ALLOWED] = {"package_not_allowed", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not have the package at %",
		.is_from_rules = true,
		.doubt = "the `packages` section refused it"},
	[REASON_SECRET_LEAK] = {"secret_leak", "http_request_denied", 403, true,
		.sentence = "Sandbox @ may not send a secret with %",
		.doubt = "it carried a secret",
		.is_suspicious = true},
	[REASON_UNKNOWN_SANDBOX] = {"unknown_sandbox", "http_request_denied", 407, true,
		.sentence = "The proxy's user and password are a sandbox's name and token"},
	[REASON_AUTHORITY_MISMATCH] = {"authority_mismatch", "http_request_error", 421, true,
		.sentence = "The request names two origins",
		.doubt = "it named one host to connect to and another inside",
		.is_suspicious = true},
	[REASON_OVER_BUDGET] = {"over_budget", "http_request_error", 429, true,
		.sentence = "Sandbox @ is over a limit"},
	[REASON_RESOLVE_FAILED] = {"resolve_failed", "dns_error", 502, false,
		.sentence = "The host of % did not resolve"},
	[REASON_CONNECT_FAILED] = {"connect_failed", "destination_unavailable", 502, false,
		.sentence = "The connection for % failed"},
	[REASON_ORIGIN_CERTIFICATE] = {"origin_certificate", "tls_certificate_error", 502, false,
		.sentence = "The origin of % has no valid certificate"},
	[REASON_ORIGIN_MALFORMED] = {"origin_malformed", "http_protocol_error", 502, false,
		.sentence = "The answer to % is malformed"},
	[REASON_UNSCANNABLE] = {"unscannable", "http_protocol_error", 502, false,
		.sentence = "The answer to % cannot be searched for secrets"},
	[REASON_ORIGIN_TIMEOUT] = {"origin_timeout", "http_response_timeout", 504, false,
		.sentence = "The origin of % did not answer in time"},
	[REASON_SECRET_UNAVAILABLE] = {"secret_unavailable", "proxy_configuration_error", 503, true,
		.sentence = "The secret for % cannot be read; `keymoat status` says why"},
	[REASON_AUDIT_UNAVAILABLE] = {"audit_unavailable", "proxy_internal_error", 503, true,
		.sentence = "The audit log cannot be written, and no call leaves unrecorded"},
	[REASON_CERTIFICATE_UNAVAILABLE] = {"certificate_unavailable", "proxy_internal_error", 503, true,
		.sentence = "No certificate could be made for %"},
};
/* clang-format on */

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
