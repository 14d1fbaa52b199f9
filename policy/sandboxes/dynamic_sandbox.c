#include "policy/sandboxes/dynamic_sandbox.h"

#include "base/json/writer.h"
#include "base/memory.h"

DEFINE_RELEASE(dynamic_sandbox_release, struct dynamic_sandbox, dynamic_sandbox_free)

uint64_t sandbox_nonce(const struct sandbox *sandbox)
{
	return sandbox && sandbox->dynamic ? sandbox->dynamic->spec.nonce : 0;
}

bool sandbox_descends_from(const struct sandbox *sandbox, const struct sandbox *ancestor)
{
	while (sandbox && sandbox->parent != ancestor)
		sandbox = sandbox->parent;
	return sandbox != NULL;
}

bool dynamic_sandbox_has_template_and_parent(const struct policy *policy,
                                             const struct sandbox_spec *spec)
{
	const struct sandbox *template = policy_sandbox(policy, spec->from);
	const struct sandbox *parent = policy_sandbox(policy, spec->parent);

	return template && !template->dynamic &&
	       (!spec->parent.length || (parent && sandbox_nonce(parent) == spec->parent_nonce));
}

static bool check_can_add(const struct policy *policy, const struct sandbox_spec *spec,
                          struct error *error)
{
	const struct sandbox *existing = policy_sandbox(policy, spec->name);
	size_t depth = 0;

	if (existing && existing->dynamic)
		return error_set(error, "there is a sandbox %s already", existing->name);
	if (existing)
		return error_set(error, "the sandbox at %s has the name %s", existing->source,
		                 existing->name);
	if (policy->dynamic.count == DYNAMIC_SANDBOXES_MAX)
		return error_set(error, "%d sandboxes have been made, which is the most",
		                 DYNAMIC_SANDBOXES_MAX);
	if (!dynamic_sandbox_has_template_and_parent(policy, spec))
		return error_set(error, "its template or its parent has gone");
	for (const struct sandbox *above = policy_sandbox(policy, spec->parent); above;
	     above = above->parent)
		depth++;
	return depth <= POLICY_ANCESTORS_MAX ||
	       error_set(error, "a sandbox has at most %d ancestors", POLICY_ANCESTORS_MAX);
}

static const struct secret_spec *find_held(const struct sandbox *sandbox, size_t index)
{
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (sandbox->secrets[i]->index == index)
			return sandbox->secrets[i];
	return NULL;
}

/*
 * Keeps only the secrets that the parent holds too. It uses the parent's copy of each, because the
 * template's copy could name another mirror.
 */
static void narrow_secrets(struct dynamic_sandbox *dynamic)
{
	struct sandbox *sandbox = &dynamic->sandbox;
	const struct secret_spec **kept =
		ARENA_NEW(&dynamic->arena, const struct secret_spec *, sandbox->secret_count);
	size_t count = 0;

	for (size_t i = 0; i < sandbox->secret_count; i++) {
		kept[count] = find_held(sandbox->parent, sandbox->secrets[i]->index);
		count += kept[count] != NULL;
	}
	sandbox->secrets = kept;
	sandbox->secret_count = count;
}

static void list_ancestors(struct dynamic_sandbox *dynamic)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);

	jsonw_open(&out, NULL, '[');
	for (const struct sandbox *above = dynamic->sandbox.parent; above; above = above->parent)
		jsonw_string(&out, NULL,
		             above->dynamic ? above->dynamic->spec.from : slice_of(above->name));
	jsonw_close(&out, ']');
	dynamic->ancestors = arena_copy(&dynamic->arena, buffer_slice(&out));
}

static void copy_template(struct dynamic_sandbox *dynamic, const struct policy *policy)
{
	struct sandbox *sandbox = &dynamic->sandbox;

	*sandbox = *policy_sandbox(policy, dynamic->spec.from);
	sandbox->name = arena_copy(&dynamic->arena, dynamic->spec.name).data;
	sandbox->dynamic = dynamic;
	sandbox->parent = policy_sandbox(policy, dynamic->spec.parent);
	sandbox->labels = dynamic->spec.labels;
	/* Adding means that a new generation of the template also voids this token and placeholders. */
	sandbox->generation += dynamic->spec.nonce;
	sandbox->is_template = false;
	if (sandbox->parent) {
		narrow_secrets(dynamic);
		list_ancestors(dynamic);
	}
}

static bool read_listeners(struct dynamic_sandbox *dynamic, const struct policy *policy,
                           struct error *error)
{
	const struct sandbox_spec_list *list = &dynamic->spec.listen;

	dynamic->listeners = ARENA_NEW(&dynamic->arena, struct listener_spec, list->count);
	for (size_t i = 0; i < list->count; i++) {
		struct listener_spec *listener = &dynamic->listeners[i];
		if (!sandbox_spec_parse_listener(list->items[i], &dynamic->arena, listener, error))
			return false;
		bool taken = table_get(&policy->listener_addresses, slice_of(listener->address));
		for (size_t j = 0; j < i; j++)
			taken = taken || strcmp(dynamic->listeners[j].address, listener->address) == 0;
		if (taken)
			return error_set(error, "another listener has %s", listener->address);
		listener->owner = &dynamic->sandbox;
		listener->source = dynamic->sandbox.name;
	}
	return true;
}

static bool read_sources(struct dynamic_sandbox *dynamic, const struct policy *policy,
                         struct error *error)
{
	const struct sandbox_spec_list *list = &dynamic->spec.sources;

	dynamic->sources = ARENA_NEW(&dynamic->arena, struct network, list->count);
	for (size_t i = 0; i < list->count; i++) {
		if (!sandbox_spec_parse_source(list->items[i], &dynamic->sources[i], error))
			return false;
		const struct sandbox *existing =
			table_get(&policy->sandbox_sources, KEY_OF(dynamic->sources[i]));
		if (existing)
			return error_set(error, "the source %.*s belongs to sandbox %s",
			                 SLICE_ARGS(list->items[i]), existing->name);
	}
	return true;
}

static size_t take_index(struct policy *policy)
{
	if (!policy->used_slots)
		policy->used_slots = ARENA_NEW(&policy->store.arena, bool, DYNAMIC_SANDBOXES_MAX);
	while (policy->used_slots[policy->next_slot])
		policy->next_slot = (policy->next_slot + 1) % DYNAMIC_SANDBOXES_MAX;
	policy->used_slots[policy->next_slot] = true;
	return policy->sandbox_count + policy->next_slot;
}

static void add_to_policy(struct policy *policy, struct dynamic_sandbox *dynamic)
{
	struct sandbox *sandbox = &dynamic->sandbox;
	struct store *store = &policy->store;

	sandbox->index = take_index(policy);
	store_put(store, &policy->sandbox_names, dynamic->spec.name, sandbox);
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		store_put(store, &policy->listener_addresses, slice_of(dynamic->listeners[i].address),
		          &dynamic->listeners[i]);
	for (size_t i = 0; i < dynamic->spec.sources.count; i++) {
		store_put(store, &policy->sandbox_sources, KEY_OF(dynamic->sources[i]), sandbox);
		policy->source_prefixes[dynamic->sources[i].prefix] = true;
	}
	if (sandbox->parent && sandbox->parent->dynamic)
		sandbox->parent->dynamic->child_count++;
	list_append(&policy->dynamic, &dynamic->link);
}

struct dynamic_sandbox *dynamic_sandbox_add(struct policy *policy, const struct sandbox_spec *spec,
                                            struct error *error)
{
	if (!sandbox_spec_check(spec, error) || !check_can_add(policy, spec, error))
		return NULL;

	SCOPED(dynamic_sandbox_release) struct dynamic_sandbox *dynamic = NEW(struct dynamic_sandbox);
	dynamic->spec = *spec;
	sandbox_spec_copy(&dynamic->spec, &dynamic->arena);
	copy_template(dynamic, policy);
	if (!read_listeners(dynamic, policy, error) || !read_sources(dynamic, policy, error))
		return NULL;
	add_to_policy(policy, dynamic);
	return STEAL(dynamic);
}

void dynamic_sandbox_remove(struct policy *policy, struct dynamic_sandbox *dynamic)
{
	const struct sandbox *sandbox = &dynamic->sandbox;

	table_remove(&policy->sandbox_names, dynamic->spec.name);
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		table_remove(&policy->listener_addresses, slice_of(dynamic->listeners[i].address));
	for (size_t i = 0; i < dynamic->spec.sources.count; i++)
		table_remove(&policy->sandbox_sources, KEY_OF(dynamic->sources[i]));
	if (sandbox->parent && sandbox->parent->dynamic)
		sandbox->parent->dynamic->child_count--;
	policy->used_slots[sandbox->index - policy->sandbox_count] = false;
	list_remove(&dynamic->link);
	dynamic_sandbox_free(dynamic);
}
