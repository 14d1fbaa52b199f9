#include "policy/sandboxes/sandbox.h"

#include "base/text/word.h"

/* The name is also used as the proxy user in a URL, as a command's argument and as a file name. */
bool sandbox_check_name(struct slice name, struct error *error)
{
	bool valid = name.length > 0 && name.length <= POLICY_SANDBOX_NAME_MAX &&
	             word_has_only(name, "_-.") && name.data[0] != '-' && name.data[0] != '.';

	return valid || error_set(error,
	                          "\"%.*s\" cannot name a sandbox: use up to %d letters, digits, _, - "
	                          "and dots, with no - or dot first",
	                          SLICE_ARGS(slice_head(name, 100)), POLICY_SANDBOX_NAME_MAX);
}

const char *listener_kind_name(enum listener_kind kind)
{
	static const char *const names[] = {
		[LISTENER_PROXY] = "proxy",
		[LISTENER_TRANSPARENT] = "transparent",
		[LISTENER_DNS] = "dns",
		[LISTENER_METRICS] = "metrics",
	};

	return names[kind];
}

bool sandbox_has_quiet_rule(const struct sandbox *sandbox, struct slice text)
{
	for (; sandbox; sandbox = sandbox->parent)
		for (size_t i = 0; i < sandbox->quiet.count; i++)
			for (size_t j = 0; j < sandbox->quiet.sets[i]->count; j++)
				if (slice_equal(text, slice_of(sandbox->quiet.sets[i]->rules[j].text)))
					return true;
	return false;
}
