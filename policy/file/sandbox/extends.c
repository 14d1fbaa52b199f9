#include "policy/file/sandbox/extends.h"

#include "policy/file/project.h"
#include "policy/file/sandbox/forward.h"
#include "policy/file/sandbox/limit_defaults.h"
#include "policy/file/sandbox/tunnels.h"
#include "policy/file/secret/credentials.h"

void shared_list_append(struct loader *loader, struct shared_list *list, struct shared_list more)
{
	const void **items = ARENA_NEW(loader->kept, const void *, list->count + more.count);

	for (size_t i = 0; i < list->count + more.count; i++)
		items[i] = i < list->count ? list->items[i] : more.items[i - list->count];
	*list = (struct shared_list){items, list->count + more.count};
}

static struct sandbox_builder *parent_of(struct sandbox_builder *builders,
                                         const struct sandbox_builder *builder, size_t index)
{
	return &builders[((const struct sandbox *)builder->parents.items[index])->index];
}

static void add_new(struct buffer *merged, struct table *seen, struct shared_list list)
{
	for (size_t i = 0; i < list.count; i++) {
		struct slice item = KEY_OF(list.items[i]);
		if (table_add(seen, item, merged))
			buffer_add(merged, item);
	}
}

/*
 * Returns the parents' items and then the builder's own, without repeats. If the builder has one
 * parent and adds nothing, it shares the parent's list.
 */
static struct shared_list merge_lists(struct loader *loader, struct sandbox_builder *builders,
                                      const struct sandbox_builder *builder,
                                      enum builder_list which)
{
	SCOPED(buffer_release) struct buffer merged = buffer_growing(SIZE_MAX / 2);
	SCOPED(table_release) struct table seen = {0};

	if (builder->lists[which].count == 0 && builder->parents.count == 1)
		return parent_of(builders, builder, 0)->lists[which];
	for (size_t i = 0; i < builder->parents.count; i++)
		add_new(&merged, &seen, parent_of(builders, builder, i)->lists[which]);
	add_new(&merged, &seen, builder->lists[which]);
	return (struct shared_list){(void *)arena_copy(loader->kept, buffer_slice(&merged)).data,
	                            seen.count};
}

/* Like merge_lists(), but a repeated setting keeps its last place, since the last value wins. */
static struct shared_list merge_settings(struct loader *loader, struct sandbox_builder *builders,
                                         const struct sandbox_builder *builder)
{
	SCOPED(buffer_release) struct buffer reversed = buffer_growing(SIZE_MAX / 2);
	SCOPED(table_release) struct table seen = {0};
	struct shared_list own = builder->lists[BUILDER_SETTINGS];

	if (own.count == 0 && builder->parents.count == 1)
		return parent_of(builders, builder, 0)->lists[BUILDER_SETTINGS];
	for (size_t i = builder->parents.count + 1; i--;) {
		struct shared_list list = i < builder->parents.count
		                              ? parent_of(builders, builder, i)->lists[BUILDER_SETTINGS]
		                              : own;
		while (list.count--)
			add_new(&reversed, &seen, (struct shared_list){&list.items[list.count], 1});
	}

	struct shared_list merged = {ARENA_NEW(loader->kept, const void *, seen.count), seen.count};
	for (size_t i = 0; i < merged.count; i++)
		merged.items[i] = ((const void **)(void *)reversed.data)[merged.count - 1 - i];
	return merged;
}

static struct settings complete_settings(struct loader *loader,
                                         const struct sandbox_builder *builder)
{
	struct shared_list list = builder->lists[BUILDER_SETTINGS];

	if (builder->defaults.count) {
		list = builder->defaults;
		shared_list_append(loader, &list, builder->lists[BUILDER_SETTINGS]);
	}
	return (struct settings){(const struct setting *const *)list.items, list.count};
}

static struct rule_sets as_rule_sets(struct shared_list list)
{
	return (struct rule_sets){(const struct rule_set *const *)list.items, list.count};
}

static bool add_project_uses(struct loader *loader, struct sandbox_builder *builder)
{
	struct sandbox *sandbox = builder->sandbox;
	struct shared_list *uses = &builder->lists[BUILDER_USES];

	for (size_t i = 0; i < builder->project_uses.count; i++)
		if (!project_check_use(loader, sandbox, builder->project_uses.items[i]) &&
		    !loader_recover(loader))
			return false;
	for (size_t i = 0; i < builder->project_uses.count; i++) {
		size_t place = 0;

		while (place < uses->count && uses->items[place] != builder->project_uses.items[i])
			place++;
		if (place == uses->count)
			shared_list_append(loader, uses,
			                   (struct shared_list){&builder->project_uses.items[i], 1});
	}
	sandbox->uses = (const struct service_use *const *)uses->items;
	sandbox->use_count = uses->count;
	return true;
}

static bool add_forward_rules(struct loader *loader, struct sandbox_builder *builder)
{
	const struct rule_set *set;

	if (!forward_make_rules(loader, &builder->sandbox->settings, &set))
		return false;
	if (set)
		shared_list_append(loader, &builder->lists[BUILDER_ALLOW],
		                   (struct shared_list){&(const void *){set}, 1});
	return true;
}

/* Every parent must be complete already. */
static bool complete(struct loader *loader, struct sandbox_builder *builders,
                     struct sandbox_builder *builder)
{
	struct sandbox *sandbox = builder->sandbox;

	for (enum builder_list which = 0; which < BUILDER_LIST_COUNT; which++)
		builder->lists[which] = which == BUILDER_SETTINGS
		                            ? merge_settings(loader, builders, builder)
		                            : merge_lists(loader, builders, builder, which);
	for (size_t i = builder->parents.count; i--;) {
		struct sandbox_builder *parent = parent_of(builders, builder, i);
		parent->sandbox->is_template = !parent->has_identity;
		limits_inherit(&builder->limits, &parent->limits);
	}
	sandbox->extended = (const struct sandbox *const *)builder->parents.items;
	sandbox->extended_count = builder->parents.count;
	sandbox->ask = as_rule_sets(builder->lists[BUILDER_ASK]);
	sandbox->deny = as_rule_sets(builder->lists[BUILDER_DENY]);
	sandbox->quiet = as_rule_sets(builder->lists[BUILDER_QUIET]);
	sandbox->packages = (struct package_rule_sets){
		(const struct package_rules *const *)builder->lists[BUILDER_PACKAGES].items,
		builder->lists[BUILDER_PACKAGES].count};
	sandbox->secrets = (const struct secret_spec *const *)builder->lists[BUILDER_SECRETS].items;
	sandbox->secret_count = builder->lists[BUILDER_SECRETS].count;
	sandbox->uses = (const struct service_use *const *)builder->lists[BUILDER_USES].items;
	sandbox->use_count = builder->lists[BUILDER_USES].count;
	sandbox->tools =
		(struct tool_list){(const struct tool_spec *const *)builder->lists[BUILDER_TOOLS].items,
	                       builder->lists[BUILDER_TOOLS].count};
	sandbox->settings = complete_settings(loader, builder);
	sandbox->mode = settings_mode(&sandbox->settings);
	sandbox->bindings = (struct binding_sets){
		(const struct binding_set *const *)builder->lists[BUILDER_BINDINGS].items,
		builder->lists[BUILDER_BINDINGS].count, sandbox->mode == MODE_ASK};
	sandbox->limits = limits_with_defaults(builder->limits);
	builder->stage = BUILDER_DONE;
	if (sandbox == loader->policy->private_sandbox &&
	    (!add_project_uses(loader, builder) || !add_forward_rules(loader, builder)))
		return false;
	sandbox->allow = as_rule_sets(builder->lists[BUILDER_ALLOW]);

	if (sandbox->allow.count > POLICY_RULE_LISTS_MAX ||
	    sandbox->ask.count > POLICY_RULE_LISTS_MAX || sandbox->deny.count > POLICY_RULE_LISTS_MAX)
		return loader_fail(loader, builder->name,
		                   "sandbox %s unites more than the limit of %d allow, ask or deny lists",
		                   sandbox->name, POLICY_RULE_LISTS_MAX);
	if (!credentials_bind(loader, sandbox))
		return loader_place(loader, builder->name);
	return tunnels_check(loader, sandbox);
}

/* A depth-first walk without recursion. The `resume_next` pointers are its stack. */
static bool resolve(struct loader *loader, struct sandbox_builder *builders,
                    struct sandbox_builder *builder)
{
	while (builder) {
		builder->stage = BUILDER_OPEN;
		if (builder->parents_done == builder->parents.count) {
			if (!complete(loader, builders, builder) && !loader_recover(loader))
				return false;
			builder = builder->resume_next;
			continue;
		}

		struct sandbox_builder *parent = parent_of(builders, builder, builder->parents_done++);
		if (parent->stage == BUILDER_OPEN &&
		    !loader_fail(loader, builder->name,
		                 "extends makes a cycle: %s extends %s, which leads back to it",
		                 builder->sandbox->name, parent->sandbox->name) &&
		    !loader_recover(loader))
			return false;
		if (parent->stage == BUILDER_WAITING) {
			parent->resume_next = builder;
			builder = parent;
		}
	}
	return true;
}

bool sandbox_builders_resolve(struct loader *loader, struct sandbox_builder *builders, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (builders[i].stage == BUILDER_WAITING && !resolve(loader, builders, &builders[i]))
			return false;
	return true;
}
