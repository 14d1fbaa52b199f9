#include "policy/sandboxes/dynamic_sandbox.h"

#include "base/json/writer.h"
#include "base/memory.h"

#include <stdlib.h>

static void made_free(struct made *made)
{
	if (made)
		arena_release(&made->arena);
	free(made);
}
DEFINE_RELEASE(made_release, struct made, made_free)

uint64_t sandbox_nonce(const struct sandbox *sandbox)
{
	return sandbox && sandbox->made ? sandbox->made->charter.nonce : 0;
}

bool sandbox_descends_from(const struct sandbox *sandbox, const struct sandbox *ancestor)
{
	while (sandbox && sandbox->parent != ancestor)
		sandbox = sandbox->parent;
	return sandbox != NULL;
}

bool made_has_footing(const struct policy *policy, const struct charter *charter)
{
	const struct sandbox *template = policy_sandbox(policy, charter->from);
	const struct sandbox *parent = policy_sandbox(policy, charter->parent);

	return template && !template->made &&
	       (!charter->parent.length || (parent && sandbox_nonce(parent) == charter->parent_nonce));
}

static bool check_place(const struct policy *policy, const struct charter *charter,
                        struct error *error)
{
	const struct sandbox *rival = policy_sandbox(policy, charter->name);
	size_t depth = 0;

	if (rival && rival->made)
		return error_set(error, "there is a sandbox %s already", rival->name);
	if (rival)
		return error_set(error, "the sandbox at %s has the name %s", rival->source, rival->name);
	if (policy->made.count == MADE_MAX)
		return error_set(error, "%d sandboxes have been made, which is the most", MADE_MAX);
	if (!made_has_footing(policy, charter))
		return error_set(error, "its template or its parent has gone");
	for (const struct sandbox *above = policy_sandbox(policy, charter->parent); above;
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

/* It takes the parent's copy of each, since its template's could name another mirror. */
static void narrow_secrets(struct made *made)
{
	struct sandbox *sandbox = &made->sandbox;
	const struct secret_spec **kept =
		ARENA_NEW(&made->arena, const struct secret_spec *, sandbox->secret_count);
	size_t count = 0;

	for (size_t i = 0; i < sandbox->secret_count; i++) {
		kept[count] = find_held(sandbox->parent, sandbox->secrets[i]->index);
		count += kept[count] != NULL;
	}
	sandbox->secrets = kept;
	sandbox->secret_count = count;
}

static void list_ancestors(struct made *made)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);

	jsonw_open(&out, NULL, '[');
	for (const struct sandbox *above = made->sandbox.parent; above; above = above->parent)
		jsonw_string(&out, NULL, above->made ? above->made->charter.from : slice_of(above->name));
	jsonw_close(&out, ']');
	made->ancestors = arena_copy(&made->arena, buffer_slice(&out));
}

static void follow_template(struct made *made, const struct policy *policy)
{
	struct sandbox *sandbox = &made->sandbox;

	*sandbox = *policy_sandbox(policy, made->charter.from);
	sandbox->name = arena_copy(&made->arena, made->charter.name).data;
	sandbox->made = made;
	sandbox->parent = policy_sandbox(policy, made->charter.parent);
	sandbox->labels = made->charter.labels;
	/* So raising the template's generation voids this one's token and placeholders too. */
	sandbox->generation += made->charter.nonce;
	sandbox->is_template = false;
	if (sandbox->parent) {
		narrow_secrets(made);
		list_ancestors(made);
	}
}

static bool read_listeners(struct made *made, const struct policy *policy, struct error *error)
{
	const struct charter_list *list = &made->charter.listen;

	made->listeners = ARENA_NEW(&made->arena, struct listener_spec, list->count);
	for (size_t i = 0; i < list->count; i++) {
		struct listener_spec *listener = &made->listeners[i];
		if (!charter_parse_listener(list->items[i], &made->arena, listener, error))
			return false;
		bool taken = table_get(&policy->listener_addresses, slice_of(listener->address));
		for (size_t j = 0; j < i; j++)
			taken = taken || strcmp(made->listeners[j].address, listener->address) == 0;
		if (taken)
			return error_set(error, "another listener has %s", listener->address);
		listener->owner = &made->sandbox;
		listener->source = made->sandbox.name;
	}
	return true;
}

static bool read_sources(struct made *made, const struct policy *policy, struct error *error)
{
	const struct charter_list *list = &made->charter.sources;

	made->sources = ARENA_NEW(&made->arena, struct network, list->count);
	for (size_t i = 0; i < list->count; i++) {
		if (!charter_parse_source(list->items[i], &made->sources[i], error))
			return false;
		const struct sandbox *rival = table_get(&policy->sandbox_sources, KEY_OF(made->sources[i]));
		if (rival)
			return error_set(error, "the source %.*s belongs to sandbox %s",
			                 SLICE_ARGS(list->items[i]), rival->name);
	}
	return true;
}

static size_t take_index(struct policy *policy)
{
	if (!policy->made_places)
		policy->made_places = ARENA_NEW(&policy->store.arena, bool, MADE_MAX);
	while (policy->made_places[policy->next_place])
		policy->next_place = (policy->next_place + 1) % MADE_MAX;
	policy->made_places[policy->next_place] = true;
	return policy->sandbox_count + policy->next_place;
}

static void enter(struct policy *policy, struct made *made)
{
	struct sandbox *sandbox = &made->sandbox;
	struct store *store = &policy->store;

	sandbox->index = take_index(policy);
	store_put(store, &policy->sandbox_names, made->charter.name, sandbox);
	for (size_t i = 0; i < made->charter.listen.count; i++)
		store_put(store, &policy->listener_addresses, slice_of(made->listeners[i].address),
		          &made->listeners[i]);
	for (size_t i = 0; i < made->charter.sources.count; i++) {
		store_put(store, &policy->sandbox_sources, KEY_OF(made->sources[i]), sandbox);
		policy->source_prefixes[made->sources[i].prefix] = true;
	}
	if (sandbox->parent && sandbox->parent->made)
		sandbox->parent->made->child_count++;
	list_append(&policy->made, &made->link);
}

struct made *made_add(struct policy *policy, const struct charter *charter, struct error *error)
{
	if (!charter_check(charter, error) || !check_place(policy, charter, error))
		return NULL;

	SCOPED(made_release) struct made *made = NEW(struct made);
	made->charter = *charter;
	charter_copy(&made->charter, &made->arena);
	follow_template(made, policy);
	if (!read_listeners(made, policy, error) || !read_sources(made, policy, error))
		return NULL;
	enter(policy, made);
	return STEAL(made);
}

void made_remove(struct policy *policy, struct made *made)
{
	const struct sandbox *sandbox = &made->sandbox;

	table_remove(&policy->sandbox_names, made->charter.name);
	for (size_t i = 0; i < made->charter.listen.count; i++)
		table_remove(&policy->listener_addresses, slice_of(made->listeners[i].address));
	for (size_t i = 0; i < made->charter.sources.count; i++)
		table_remove(&policy->sandbox_sources, KEY_OF(made->sources[i]));
	if (sandbox->parent && sandbox->parent->made)
		sandbox->parent->made->child_count--;
	policy->made_places[sandbox->index - policy->sandbox_count] = false;
	list_remove(&made->link);
	made_free(made);
}

const struct sandbox *policy_next_sandbox(const struct policy *policy, const struct sandbox *last)
{
	size_t index = last ? last->index + 1 : 0;

	if (index < policy->sandbox_count)
		return &policy->sandboxes[index];
	struct link *next = last && last->made ? last->made->link.next : policy->made.first;
	return next ? &LIST_ITEM(next, struct made, link)->sandbox : NULL;
}

const struct listener_spec *policy_next_listener(const struct policy *policy,
                                                 const struct listener_spec *last)
{
	const struct made *made = last && last->owner ? last->owner->made : NULL;
	const struct listener_spec *row = made ? made->listeners : policy->listeners;
	size_t index = last ? (size_t)(last - row) + 1 : 0;

	if (index < (made ? made->charter.listen.count : policy->listener_count))
		return &row[index];
	for (struct link *next = made ? made->link.next : policy->made.first; next; next = next->next) {
		made = LIST_ITEM(next, struct made, link);
		if (made->charter.listen.count)
			return made->listeners;
	}
	return NULL;
}
