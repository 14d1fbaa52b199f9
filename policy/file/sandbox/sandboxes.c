#include "policy/file/sandbox/sandboxes.h"

#include "policy/file/listeners.h"
#include "policy/file/overlay.h"
#include "policy/file/project.h"
#include "policy/file/sandbox/bindings.h"
#include "policy/file/sandbox/content_rules.h"
#include "policy/file/sandbox/extends.h"
#include "policy/file/sandbox/limit_defaults.h"
#include "policy/file/sandbox/limits.h"
#include "policy/file/sandbox/packages.h"
#include "policy/file/sandbox/settings.h"
#include "policy/file/sandbox/tools.h"
#include "policy/file/secret/offers.h"
#include "policy/file/secret/secrets.h"
#include "policy/file/service/uses.h"

static bool read_own_listeners(struct loader *loader, const struct node *value, void *into)
{
	struct sandbox_builder *builder = into;

	builder->has_identity |= loader_count(value) > 0;
	return read_listeners(loader, value, builder->sandbox);
}

static bool read_source(struct loader *loader, const struct node *node, void *into)
{
	struct sandbox_builder *builder = into;
	struct policy *policy = loader->policy;
	struct network *network = ARENA_NEW(loader->kept, struct network, 1);

	if (!loader_network(loader, node, network))
		return false;
	if (address_unmap(&network->address).family != network->address.family)
		return loader_fail(loader, node, "write %s in its IPv4 form", node->text.data);

	const struct sandbox *existing = table_get(&policy->sandbox_sources, KEY_OF(*network));
	if (existing)
		return loader_fail(loader, node, "the source %s belongs to sandbox %s already",
		                   node->text.data, existing->name);
	store_put(&policy->store, &policy->sandbox_sources, KEY_OF(*network), builder->sandbox);
	policy->source_prefixes[network->prefix] = true;
	builder->has_identity = true;
	return true;
}

static bool read_sources(struct loader *loader, const struct node *value, void *into)
{
	return loader_each(loader, value, read_source, into);
}

static bool read_generation(struct loader *loader, const struct node *value, void *into)
{
	return loader_number(loader, value, 0, UINT64_MAX,
	                     &((struct sandbox_builder *)into)->sandbox->generation);
}

static bool read_rules(struct loader *loader, const struct node *value, enum rule_use use,
                       struct shared_list *list)
{
	const struct rule_set *set;

	if (!loader_rules(loader, value, use, &set))
		return false;
	*list = (struct shared_list){ARENA_NEW(loader->kept, const void *, 1), set->count > 0};
	list->items[0] = set;
	return true;
}

static bool read_allow(struct loader *loader, const struct node *value, void *into)
{
	struct sandbox_builder *builder = into;
	struct shared_list *list = &builder->lists[BUILDER_ALLOW];

	if (!read_rules(loader, value, RULE_ALLOW, list))
		return false;
	builder->sandbox->own_allow = list->count ? list->items[0] : NULL;
	return true;
}

static bool read_ask(struct loader *loader, const struct node *value, void *into)
{
	return read_rules(loader, value, RULE_ASK,
	                  &((struct sandbox_builder *)into)->lists[BUILDER_ASK]);
}

static bool read_deny(struct loader *loader, const struct node *value, void *into)
{
	return read_rules(loader, value, RULE_DENY,
	                  &((struct sandbox_builder *)into)->lists[BUILDER_DENY]);
}

static bool read_quiet(struct loader *loader, const struct node *value, void *into)
{
	struct sandbox_builder *builder = into;
	struct shared_list quiet;

	if (!read_rules(loader, value, RULE_DENY, &quiet))
		return false;
	shared_list_append(loader, &builder->lists[BUILDER_QUIET], quiet);
	shared_list_append(loader, &builder->lists[BUILDER_DENY], quiet);
	return true;
}

/* The sandbox whose inherited entries the builder's entries replace, or NULL if they replace none.
 */
static const struct sandbox *heir_of(const struct sandbox_builder *builder)
{
	return builder->is_project ? NULL : builder->sandbox;
}

static void add_bindings(struct loader *loader, struct sandbox_builder *builder,
                         const struct binding_set *set)
{
	if (!set)
		return;
	shared_list_append(loader, &builder->lists[BUILDER_BINDINGS],
	                   (struct shared_list){&(const void *){set}, 1});
	shared_list_append(loader, &builder->lists[BUILDER_ALLOW],
	                   (struct shared_list){&(const void *){set->allow}, 1});
}

/* One item may name several services with commas between, as in --use anthropic,github. */
static bool read_use(struct loader *loader, const struct node *node, void *into)
{
	struct sandbox_builder *builder = into;
	struct slice rest = node->text, text;

	if (!loader_expect_text(loader, node))
		return false;
	while (rest.length) {
		slice_cut(&rest, ',', &text);

		const struct service_use *use = use_read(loader, slice_trim(text), node);
		if (!use)
			return loader_place(loader, node);
		shared_list_append(loader, &builder->lists[BUILDER_USES],
		                   (struct shared_list){&(const void *){use}, 1});
		shared_list_append(loader, &builder->lists[BUILDER_ALLOW],
		                   (struct shared_list){&(const void *){use->rules}, 1});
		add_bindings(loader, builder, use->bindings);
	}
	return true;
}

static bool read_uses(struct loader *loader, const struct node *value, void *into)
{
	return loader_each(loader, value, read_use, into);
}

static bool read_tools(struct loader *loader, const struct node *value, void *into)
{
	struct sandbox_builder *builder = into;
	const struct binding_set *set;

	if (!tools_read_choices(loader, value, heir_of(builder), &builder->lists[BUILDER_TOOLS], &set))
		return false;
	add_bindings(loader, builder, set);
	return true;
}

static bool read_names(struct loader *loader, const struct node *value, value_reader *read,
                       struct shared_list *list)
{
	list->items = ARENA_NEW(loader->kept, const void *, loader_count(value));
	return loader_each(loader, value, read, list);
}

static bool read_secret_name(struct loader *loader, const struct node *node, void *into)
{
	struct spelling spelling = {.typed = node->text};
	struct shared_list *list = into;

	if (!loader_expect_text(loader, node) || !secrets_add_known(loader, node, NULL))
		return false;

	const struct secret_spec *secret = table_get(&loader->secrets, node->text);
	if (secret && secret->to)
		list->items[list->count++] = secret;
	if (loader->policy->secret_count == 0)
		return loader_fail(
			loader, node,
			"unknown secret \"%.100s\"; define it under the top-level key \"secrets\"",
			node->text.data);
	for (size_t i = 0; !secret && i < loader->policy->secret_count; i++)
		spelling_offer(&spelling, loader->policy->secrets[i].name);
	return secret || loader_fail_unknown(loader, node, "secret", &spelling);
}

static bool read_held_secrets(struct loader *loader, const struct node *value, void *into)
{
	return read_names(loader, value, read_secret_name,
	                  &((struct sandbox_builder *)into)->lists[BUILDER_SECRETS]);
}

static bool read_parent(struct loader *loader, const struct node *node, void *into)
{
	struct shared_list *list = into;

	if (!loader_expect_text(loader, node))
		return false;
	list->items[list->count] = policy_find_sandbox(loader->policy, node->text, loader->error);
	if (!list->items[list->count])
		return loader_place(loader, node);
	list->count++;
	return true;
}

static bool read_extends(struct loader *loader, const struct node *value, void *into)
{
	return read_names(loader, value, read_parent, &((struct sandbox_builder *)into)->parents);
}

static bool read_limits(struct loader *loader, const struct node *value, void *into)
{
	return limits_read(loader, value, into);
}

static const struct key sandbox_keys[] = {
	{"listen", read_own_listeners},
	{"source", read_sources},
	{"generation", read_generation},
	{"allow", read_allow},
	{"use", read_uses},    /* after the list that it adds to */
	{"tools", read_tools}, /* likewise */
	{"ask", read_ask},
	{"deny", read_deny},
	{"quiet", read_quiet},           /* after the list that it adds to */
	SANDBOX_INSPECTORS(BINDINGS_KEY) /* git, graphql and so on */
	{"require", read_require},
	{"models", read_models},
	{"packages", read_packages},
	{"secrets", read_held_secrets},
	{"extends", read_extends},
	SANDBOX_SETTINGS(SETTINGS_KEY) /* mode, ro and so on */
	{"limits", read_limits},
	{0},
};

static bool read_sandbox(struct loader *loader, const struct node *section,
                         struct sandbox_builder *builder)
{
	const struct binding_set *set;

	if (!loader_keys(loader, section, sandbox_keys, builder) && !loader_recover(loader))
		return false;
	if (!bindings_read(loader, section, BINDING_OF_SANDBOX, NULL, heir_of(builder), &set))
		return loader_recover(loader);
	add_bindings(loader, builder, set);
	return true;
}

static bool declare(struct loader *loader, const struct node *name, struct sandbox *sandbox)
{
	struct policy *policy = loader->policy;

	if (!sandbox_check_name(name->text, loader->error) && !loader_place(loader, name) &&
	    !loader_recover(loader))
		return false;
	*sandbox = (struct sandbox){
		.name = loader_keep(loader, name),
		.index = policy->sandbox_count++,
		.policy = policy,
		.generation = 1,
		.source = loader_source(loader, name),
	};
	store_put(&policy->store, &policy->sandbox_names, slice_of(sandbox->name), sandbox);
	return true;
}

static const struct node *overlay_items(struct loader *loader, enum overlay_kind kind)
{
	return overlay_list(loader->input->overlay, kind, &loader->scratch);
}

/* The project's services stay apart until the user's own are all known. */
static bool read_project(struct loader *loader, struct sandbox_builder *builder)
{
	const struct rule_set *own_allow = builder->sandbox->own_allow;
	struct sandbox_builder added = {.sandbox = builder->sandbox, .is_project = true};
	const struct node *section;

	if (!project_read(loader, &section) || !read_sandbox(loader, section, &added))
		return false;
	builder->sandbox->own_allow = own_allow;
	builder->project_uses = added.lists[BUILDER_USES];
	for (enum builder_list which = 0; which < BUILDER_LIST_COUNT; which++)
		if (which != BUILDER_USES)
			shared_list_append(loader, &builder->lists[which], added.lists[which]);
	limits_inherit(&added.limits, &builder->limits);
	builder->limits = added.limits;
	return true;
}

static bool read_flags(struct loader *loader, struct sandbox_builder *builder)
{
	const struct node *names = overlay_items(loader, OVERLAY_SECRET);
	struct shared_list secrets = {0}, allow;

	loader->policy->private_sandbox = builder->sandbox;
	loader->key = "--secret";
	if (!read_names(loader, names, read_secret_name, &secrets) ||
	    (loader->project && !read_project(loader, builder)) ||
	    !settings_read_overlay(loader, builder))
		return false;
	loader->key = "--allow";
	if (!read_rules(loader, overlay_items(loader, OVERLAY_ALLOW), RULE_ALLOW, &allow))
		return false;
	shared_list_append(loader, &builder->lists[BUILDER_SECRETS], secrets);
	shared_list_append(loader, &builder->lists[BUILDER_ALLOW], allow);
	loader->key = "keymoat approved";
	if (!read_rules(loader, overlay_items(loader, OVERLAY_KEPT), RULE_ALLOW, &allow))
		return false;
	shared_list_append(loader, &builder->lists[BUILDER_ALLOW], allow);
	loader->key = "--quiet";
	if (!read_quiet(loader, overlay_items(loader, OVERLAY_QUIET), builder))
		return false;
	loader->key = "--use";
	return read_uses(loader, overlay_items(loader, OVERLAY_USE), builder) &&
	       offers_read(loader, builder);
}

/* Both arrays must have room for one more sandbox. */
static bool read_overlay(struct loader *loader, struct sandbox *sandboxes,
                         struct sandbox_builder *builders)
{
	const struct node *known = overlay_items(loader, OVERLAY_SANDBOX);
	const struct node *added = overlay_items(loader, OVERLAY_NEW_SANDBOX);
	size_t next = loader->policy->sandbox_count;

	loader->key = "--sandbox";
	if (known->count) {
		known = known->items[0].value;
		const struct sandbox *found =
			policy_find_sandbox(loader->policy, known->text, loader->error);
		return found ? read_flags(loader, &builders[found->index]) : loader_place(loader, known);
	}
	if (added->count == 0)
		return true;
	added = added->items[0].value;

	const struct sandbox *existing = policy_sandbox(loader->policy, added->text);
	if (existing)
		return error_set(loader->error,
		                 "the working folder has the name of the sandbox at %s, and a name alone "
		                 "grants nothing: say --sandbox %s to run as that sandbox",
		                 existing->source, existing->name);
	builders[next] = (struct sandbox_builder){.sandbox = &sandboxes[next], .name = added};
	return declare(loader, added, &sandboxes[next]) && read_flags(loader, &builders[next]);
}

bool read_sandboxes(struct loader *loader, const struct node *value, void *into)
{
	struct policy *policy = into;

	if (!loader_expect_map(loader, value))
		return false;

	struct sandbox *sandboxes = ARENA_NEW(loader->kept, struct sandbox, value->count + 1);
	struct sandbox_builder *builders =
		ARENA_NEW(&loader->scratch, struct sandbox_builder, value->count + 1);
	policy->sandboxes = sandboxes;
	/* Names come first, since a sandbox may extend one that is written below it. */
	for (size_t i = 0; i < value->count; i++)
		if (!declare(loader, value->items[i].key, &sandboxes[i]))
			return false;
	if (loader->tools && !tools_read(loader, loader->tools) && !loader_recover(loader))
		return false;
	for (size_t i = 0; i < value->count; i++) {
		builders[i] =
			(struct sandbox_builder){.sandbox = &sandboxes[i], .name = value->items[i].key};
		loader->key = arena_format(&loader->scratch, "sandbox %s", sandboxes[i].name);
		if (!read_sandbox(loader, value->items[i].value, &builders[i]))
			return false;
	}
	return read_overlay(loader, sandboxes, builders) &&
	       sandbox_builders_resolve(loader, builders, policy->sandbox_count);
}
