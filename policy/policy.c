#include "policy/policy.h"

#include "base/text/spelling.h"
#include "policy/sandboxes/dynamic_sandbox.h"

#include <stdlib.h>

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	while (policy->dynamic.last)
		dynamic_sandbox_remove(policy,
		                       LIST_ITEM(policy->dynamic.last, struct dynamic_sandbox, link));
	store_release(&policy->store);
	free(policy);
}

const struct sandbox *policy_sandbox(const struct policy *policy, struct slice name)
{
	return table_get(&policy->sandbox_names, name);
}

const struct sandbox *policy_find_sandbox(const struct policy *policy, struct slice name,
                                          struct error *error)
{
	const struct sandbox *sandbox = policy_sandbox(policy, name);
	struct spelling spelling = {.typed = name};

	if (sandbox)
		return sandbox;
	POLICY_EACH_SANDBOX (other, policy)
		spelling_offer(&spelling, other->name);
	spelling_write_error(error, "sandbox", &spelling);
	return NULL;
}

const struct sandbox *policy_sandbox_at(const struct policy *policy, const struct address *source)
{
	struct address plain = address_unmap(source);
	const struct sandbox *sandbox = NULL;

	for (uint8_t prefix = plain.family == ADDRESS_V4 ? 32 + 1 : 128 + 1; !sandbox && prefix--;) {
		if (policy->source_prefixes[prefix]) {
			struct network network = network_around(&plain, prefix);
			sandbox = table_get(&policy->sandbox_sources, KEY_OF(network));
		}
	}
	return sandbox;
}

const struct listener_spec *policy_listener_at(const struct policy *policy,
                                               const struct endpoint *endpoint)
{
	char storage[ENDPOINT_TEXT_SIZE];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	endpoint_format(&text, &(struct endpoint){address_unmap(&endpoint->address), endpoint->port});
	return table_get(&policy->listener_addresses, buffer_slice(&text));
}

/* A name also serves as a proxy user in a URL, an argument and a file's name. */
bool sandbox_check_name(struct slice name, struct error *error)
{
	bool valid = name.length > 0 && name.length <= POLICY_SANDBOX_NAME_MAX;

	for (size_t i = 0; valid && i < name.length; i++) {
		char c = name.data[i];
		valid = ascii_is_letter(c) || ascii_is_digit(c) || c == '_' ||
		        (i > 0 && (c == '-' || c == '.'));
	}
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

const char *sandbox_mode_name(enum sandbox_mode mode)
{
	static const char *const names[] = {
		[MODE_ENFORCE] = "enforce", [MODE_ASK] = "ask", [MODE_LEARN] = "learn"};

	return names[mode];
}
