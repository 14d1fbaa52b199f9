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

static struct draft *parent_of(struct draft *drafts, const struct draft *draft, size_t index)
{
	return &drafts[((const struct sandbox *)draft->parents.items[index])->index];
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
 * Returns the parents' items and then the draft's own, without repeats. If the draft has one parent
 * and adds nothing, it shares the parent's list.
 */
static struct shared_list merge_lists(struct loader *loader, struct draft *drafts,
                                      const struct draft *draft, enum draft_list which)
{
	SCOPED(buffer_release) struct buffer merged = buffer_growing(SIZE_MAX / 2);
	SCOPED(table_release) struct table seen = {0};

	if (draft->lists[which].count == 0 && draft->parents.count == 1)
		return parent_of(drafts, draft, 0)->lists[which];
	for (size_t i = 0; i < draft->parents.count; i++)
		add_new(&merged, &seen, parent_of(drafts, draft, i)->lists[which]);
	add_new(&merged, &seen, draft->lists[which]);
	return (struct shared_list){(void *)arena_copy(loader->kept, buffer_slice(&merged)).data,
	                            seen.count};
}

/* Like merge_lists(), but a repeated setting keeps its last place, since the last value wins. */
static struct shared_list merge_settings(struct loader *loader, struct draft *drafts,
                                         const struct draft *draft)
{
	SCOPED(buffer_release) struct buffer reversed = buffer_growing(SIZE_MAX / 2);
	SCOPED(table_release) struct table seen = {0};
	struct shared_list own = draft->lists[DRAFT_SETTINGS];

	if (own.count == 0 && draft->parents.count == 1)
		return parent_of(drafts, draft, 0)->lists[DRAFT_SETTINGS];
	for (size_t i = draft->parents.count + 1; i--;) {
		struct shared_list list =
			i < draft->parents.count ? parent_of(drafts, draft, i)->lists[DRAFT_SETTINGS] : own;
		while (list.count--)
			add_new(&reversed, &seen, (struct shared_list){&list.items[list.count], 1});
	}

	struct shared_list merged = {ARENA_NEW(loader->kept, const void *, seen.count), seen.count};
	for (size_t i = 0; i < merged.count; i++)
		merged.items[i] = ((const void **)(void *)reversed.data)[merged.count - 1 - i];
	return merged;
}

static struct settings complete_settings(struct loader *loader, const struct draft *draft)
{
	struct shared_list list = draft->lists[DRAFT_SETTINGS];

	if (draft->defaults.count) {
		list = draft->defaults;
		shared_list_append(loader, &list, draft->lists[DRAFT_SETTINGS]);
	}
	return (struct settings){(const struct setting *const *)list.items, list.count};
}

static struct rule_sets as_rule_sets(struct shared_list list)
{
	return (struct rule_sets){(const struct rule_set *const *)list.items, list.count};
}

static bool add_project_uses(struct loader *loader, struct draft *draft)
{
	struct sandbox *sandbox = draft->sandbox;
	struct shared_list *uses = &draft->lists[DRAFT_USES];

	for (size_t i = 0; i < draft->project_uses.count; i++)
		if (!project_check_use(loader, sandbox, draft->project_uses.items[i]) &&
		    !loader_recover(loader))
			return false;
	for (size_t i = 0; i < draft->project_uses.count; i++) {
		size_t place = 0;

		while (place < uses->count && uses->items[place] != draft->project_uses.items[i])
			place++;
		if (place == uses->count)
			shared_list_append(loader, uses,
			                   (struct shared_list){&draft->project_uses.items[i], 1});
	}
	sandbox->uses = (const struct service_use *const *)uses->items;
	sandbox->use_count = uses->count;
	return true;
}

static bool add_forward_rules(struct loader *loader, struct draft *draft)
{
	const struct rule_set *set;

	if (!forward_make_rules(loader, &draft->sandbox->settings, &set))
		return false;
	if (set)
		shared_list_append(loader, &draft->lists[DRAFT_ALLOW],
		                   (struct shared_list){&(const void *){set}, 1});
	return true;
}

/* Every parent must be complete already. */
static bool complete(struct loader *loader, struct draft *drafts, struct draft *draft)
{
	struct sandbox *sandbox = draft->sandbox;

	for (enum draft_list which = 0; which < DRAFT_LIST_COUNT; which++)
		draft->lists[which] = which == DRAFT_SETTINGS ? merge_settings(loader, drafts, draft)
		                                              : merge_lists(loader, drafts, draft, which);
	for (size_t i = draft->parents.count; i--;) {
		struct draft *parent = parent_of(drafts, draft, i);
		parent->sandbox->is_template = !parent->has_identity;
		limits_inherit(&draft->limits, &parent->limits);
	}
	sandbox->extended = (const struct sandbox *const *)draft->parents.items;
	sandbox->extended_count = draft->parents.count;
	sandbox->ask = as_rule_sets(draft->lists[DRAFT_ASK]);
	sandbox->deny = as_rule_sets(draft->lists[DRAFT_DENY]);
	sandbox->quiet = as_rule_sets(draft->lists[DRAFT_QUIET]);
	sandbox->packages = (struct package_rule_sets){
		(const struct package_rules *const *)draft->lists[DRAFT_PACKAGES].items,
		draft->lists[DRAFT_PACKAGES].count};
	sandbox->secrets = (const struct secret_spec *const *)draft->lists[DRAFT_SECRETS].items;
	sandbox->secret_count = draft->lists[DRAFT_SECRETS].count;
	sandbox->uses = (const struct service_use *const *)draft->lists[DRAFT_USES].items;
	sandbox->use_count = draft->lists[DRAFT_USES].count;
	sandbox->tools =
		(struct tool_list){(const struct tool_spec *const *)draft->lists[DRAFT_TOOLS].items,
	                       draft->lists[DRAFT_TOOLS].count};
	sandbox->settings = complete_settings(loader, draft);
	sandbox->mode = settings_mode(&sandbox->settings);
	sandbox->bindings =
		(struct binding_sets){(const struct binding_set *const *)draft->lists[DRAFT_BINDINGS].items,
	                          draft->lists[DRAFT_BINDINGS].count, sandbox->mode == MODE_ASK};
	sandbox->limits = limits_with_defaults(draft->limits);
	draft->stage = DRAFT_DONE;
	if (sandbox == loader->policy->private_sandbox &&
	    (!add_project_uses(loader, draft) || !add_forward_rules(loader, draft)))
		return false;
	sandbox->allow = as_rule_sets(draft->lists[DRAFT_ALLOW]);

	if (sandbox->allow.count > POLICY_RULE_LISTS_MAX ||
	    sandbox->ask.count > POLICY_RULE_LISTS_MAX || sandbox->deny.count > POLICY_RULE_LISTS_MAX)
		return loader_fail(loader, draft->name,
		                   "sandbox %s unites more than the limit of %d allow, ask or deny lists",
		                   sandbox->name, POLICY_RULE_LISTS_MAX);
	if (!credentials_bind(loader, sandbox))
		return loader_place(loader, draft->name);
	return tunnels_check(loader, sandbox);
}

/* A depth-first walk without recursion. The `resume_next` pointers are its stack. */
static bool resolve(struct loader *loader, struct draft *drafts, struct draft *draft)
{
	while (draft) {
		draft->stage = DRAFT_OPEN;
		if (draft->parents_done == draft->parents.count) {
			if (!complete(loader, drafts, draft) && !loader_recover(loader))
				return false;
			draft = draft->resume_next;
			continue;
		}

		struct draft *parent = parent_of(drafts, draft, draft->parents_done++);
		if (parent->stage == DRAFT_OPEN &&
		    !loader_fail(loader, draft->name,
		                 "extends makes a cycle: %s extends %s, which leads back to it",
		                 draft->sandbox->name, parent->sandbox->name) &&
		    !loader_recover(loader))
			return false;
		if (parent->stage == DRAFT_WAITING) {
			parent->resume_next = draft;
			draft = parent;
		}
	}
	return true;
}

bool drafts_resolve(struct loader *loader, struct draft *drafts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (drafts[i].stage == DRAFT_WAITING && !resolve(loader, drafts, &drafts[i]))
			return false;
	return true;
}
