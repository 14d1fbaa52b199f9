#include "daemon/audit/review/replay_leaks.h"

#include "daemon/audit/review/facts.h"
#include "policy/sandboxes/leak_policy.h"

#include <jansson.h>

static struct slice text_at(const json_t *leak, const char *key)
{
	return slice_of(json_string_value(json_object_get(leak, key)));
}

bool replay_leaks_refuses(const struct sandbox *sandbox, const struct audit_entry *call)
{
	if (!facts_has_flag(call, "secret_in_request") || sandbox_leaks(sandbox) != LEAKS_REFUSE)
		return false;

	json_auto_t *detail = json_loadb(call->detail.data, call->detail.length, 0, NULL);
	const json_t *leaks = json_object_get(detail, "leaks");
	for (size_t i = 0; i < json_array_size(leaks); i++) {
		const json_t *leak = json_array_get(leaks, i);
		struct slice secret = text_at(leak, "secret");
		bool is_masked = slice_equal(text_at(leak, "in"), SLICE("prompt")) &&
		                 !facts_has_reason(call, REASON_SECRET_LEAK);

		if (!is_masked &&
		    !sandbox_exempts(sandbox, secret.length ? secret : text_at(leak, "fingerprint")))
			return true;
	}
	return false;
}
