#include "policy/policy.h"

#include "base/text/spelling.h"

#include <stdlib.h>

void dynamic_sandbox_free(struct dynamic_sandbox *dynamic)
{
	if (dynamic)
		arena_release(&dynamic->arena);
	free(dynamic);
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	for (struct link *link = policy->dynamic.first, *next; link; link = next) {
		next = link->next;
		dynamic_sandbox_free(LIST_ITEM(link, struct dynamic_sandbox, link));
	}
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

const struct sandbox *policy_next_sandbox(const struct policy *policy, const struct sandbox *last)
{
	size_t index = last ? last->index + 1 : 0;

	if (index < policy->sandbox_count)
		return &policy->sandboxes[index];
	struct link *next = last && last->dynamic ? last->dynamic->link.next : policy->dynamic.first;
	return next ? &LIST_ITEM(next, struct dynamic_sandbox, link)->sandbox : NULL;
}

const struct listener_spec *policy_next_listener(const struct policy *policy,
                                                 const struct listener_spec *last)
{
	const struct dynamic_sandbox *dynamic = last && last->owner ? last->owner->dynamic : NULL;
	const struct listener_spec *row = dynamic ? dynamic->listeners : policy->listeners;
	size_t index = last ? (size_t)(last - row) + 1 : 0;

	if (index < (dynamic ? dynamic->spec.listen.count : policy->listener_count))
		return &row[index];
	for (struct link *next = dynamic ? dynamic->link.next : policy->dynamic.first; next;
	     next = next->next) {
		dynamic = LIST_ITEM(next, struct dynamic_sandbox, link);
		if (dynamic->spec.listen.count)
			return dynamic->listeners;
	}
	return NULL;
}
