#include "broker/swap/swap.h"

#include "broker/swap/bloom_filter.h"
#include "policy/net/method.h"

enum {
	/* Up to this number, searching for each secret is faster than using a Bloom filter first. */
	FEW_SECRETS = 4,
};

struct planner {
	const struct permit *permit;
	const struct secret_set *secrets;
	struct arena *arena;
	struct swap_plan *plan;
	size_t swaps;
	size_t shortest; /* the length of the shortest placeholder */
	bool opens_websocket;
};

struct secret_set swap_local_secrets(const struct permit *permit, const struct secret_set *secrets,
                                     struct arena *arena)
{
	const struct host *host = &permit->target->origin.host;
	uint64_t bits =
		secrets->count > FEW_SECRETS ? rule_set_host_bits(host_slice(host)) : UINT64_MAX;
	struct held_secret *local = NULL;
	size_t count = 0;

	for (size_t i = 0; i < secrets->count; i++) {
		const struct secret_spec *spec = secrets->items[i].spec;
		if (!(spec->to->host_bits & bits) || !policy_secret_names_host(spec, host))
			continue;
		local = local ? local : ARENA_NEW(arena, struct held_secret, secrets->count - i);
		local[count++] = secrets->items[i];
	}
	return (struct secret_set){local, count};
}

struct secret_set swap_planned_secrets(const struct swap_plan *plan,
                                       const struct secret_set *secrets, struct arena *arena)
{
	struct held_secret *planned =
		plan->count ? ARENA_NEW(arena, struct held_secret, plan->count) : NULL;
	size_t count = 0;

	for (size_t i = 0; i < plan->count; i++) {
		const struct held_secret *held = secret_set_find(secrets, plan->placeholders[i]);
		if (held)
			planned[count++] = *held;
	}
	return (struct secret_set){planned, count};
}

bool swap_looks_into(const struct secret_set *local, enum place_kind kind)
{
	for (size_t i = 0; i < local->count; i++)
		if (places_have_kind(local->items[i].spec->places, kind) ||
		    places_have_kind(local->items[i].spec->known_places, kind))
			return true;
	return false;
}

static bool plan_has(const struct swap_plan *plan, const struct held_secret *held)
{
	for (size_t i = 0; i < plan->count; i++)
		if (slice_equal(plan->placeholders[i], held->placeholder))
			return true;
	return false;
}

static bool is_word_at(const struct element *element, size_t start, size_t length)
{
	struct slice before = slice_skip(slice_head(element->text, start), start - 1), separator;
	struct slice rest = slice_head(slice_skip(element->text, start), length + 1);
	bool follows_label = element_is_subprotocols(element) && slice_equal(before, SLICE("."));

	return (follows_label || element_next_word(&before, &separator).length == 0) &&
	       element_next_word(&rest, &separator).length == length;
}

static bool is_place_of(const struct element *element, const struct secret_spec *spec)
{
	return !element->is_lookalike &&
	       (places_have(spec->places, &element->place) ||
	        (spec->inject &&
	         places_have((struct places){&spec->inject->place, 1}, &element->place)));
}

/* In a path, a placeholder need not be a whole word: Telegram's token directly follows "bot". */
size_t swap_next_placeholder(const struct element *element, const struct held_secret *held,
                             size_t from)
{
	struct slice text = element->text, placeholder = held->placeholder;

	if (!is_place_of(element, held->spec))
		return text.length;
	for (; (from += slice_find(slice_skip(text, from), placeholder)) < text.length;
	     from += placeholder.length)
		if (element->place.kind == PLACE_PATH || is_word_at(element, from, placeholder.length))
			return from;
	return text.length;
}

static void plan_add(struct planner *planner, const struct held_secret *held, bool injected)
{
	struct swap_plan *plan = planner->plan;

	if (plan_has(plan, held))
		return;
	if (plan->count == 0) {
		plan->names = ARENA_NEW(planner->arena, struct slice, planner->secrets->count);
		plan->placeholders = ARENA_NEW(planner->arena, struct slice, planner->secrets->count);
		plan->injected = ARENA_NEW(planner->arena, bool, planner->secrets->count);
	}
	plan->injected[plan->count] = injected;
	plan->names[plan->count] = arena_copy(planner->arena, slice_of(held->spec->name));
	plan->placeholders[plan->count++] = arena_copy(planner->arena, held->placeholder);
}

/* Returns the secret's scope for a placeholder that is in one of the secret's places. */
static enum secret_scope scope_at(const struct element *element, const struct secret_spec *spec,
                                  const struct target *target)
{
	enum secret_scope scope = policy_secret_scope(spec, target);

	if (scope != SCOPE_WITHIN || spec->by_use_count == 0)
		return scope;
	for (size_t i = 0; i < spec->by_use_count; i++)
		if (is_place_of(element, &spec->by_use[i]) &&
		    policy_secret_scope(&spec->by_use[i], target) == SCOPE_WITHIN)
			return SCOPE_WITHIN;
	return SCOPE_ORIGIN;
}

static enum reason plan_held_secret(struct planner *planner, const struct element *element,
                                    const struct held_secret *held)
{
	struct slice text = element->text, placeholder = held->placeholder;
	size_t next_in_place = 0;

	for (size_t at = 0; (at += slice_find(slice_skip(text, at), placeholder)) < text.length;
	     at += placeholder.length) {
		enum secret_scope scope = SCOPE_ELSEWHERE;
		if (next_in_place <= at)
			next_in_place = swap_next_placeholder(element, held, at);
		if (next_in_place == at)
			scope = scope_at(element, held->spec, planner->permit->target);

		if (scope == SCOPE_ORIGIN)
			return REASON_SECRET_OUT_OF_SCOPE;
		if (scope == SCOPE_WITHIN && ++planner->swaps > SWAPS_MAX)
			return REASON_TOO_LARGE;
		if (scope == SCOPE_WITHIN)
			plan_add(planner, held, false);
		else if (element->place.kind < PLACE_FORM)
			planner->plan->misdirected = true;
	}
	return REASON_NONE;
}

static enum reason plan_element(const struct element *element, void *context)
{
	struct planner *planner = context;
	const struct secret_set *secrets = planner->secrets;
	bool is_filtered = secrets->count > FEW_SECRETS;
	enum reason reason = REASON_NONE;
	struct bloom_filter filter;

	if (element->text.length < planner->shortest)
		return reason;
	if (is_filtered)
		bloom_filter_make(&filter, element->text);
	for (size_t i = 0; i < secrets->count && reason == REASON_NONE; i++)
		if (!is_filtered || bloom_filter_may_hold(&filter, secrets->items[i].placeholder))
			reason = plan_held_secret(planner, element, &secrets->items[i]);
	return reason;
}

static bool can_inject(const struct planner *planner, const struct parts *parts,
                       const struct injection *inject)
{
	const struct swap_plan *plan = planner->plan;

	for (size_t i = 0; i < plan->count; i++) {
		const struct secret_spec *other =
			secret_set_find(planner->secrets, plan->placeholders[i])->spec;
		if (plan->injected[i] &&
		    slice_equal_caseless(other->inject->place.name, inject->place.name))
			return false;
	}
	return !fields_find(&parts->fields, inject->place.name);
}

static void plan_without_placeholder(struct planner *planner, const struct parts *parts,
                                     const struct held_secret *held)
{
	const struct secret_spec *spec = held->spec;
	const struct target *target = planner->permit->target;
	bool injects = spec->inject && can_inject(planner, parts, spec->inject);
	bool in_messages = planner->opens_websocket && places_have_kind(spec->places, PLACE_WEBSOCKET);

	if ((injects || in_messages) && policy_secret_scope(spec, target) == SCOPE_WITHIN)
		plan_add(planner, held, injects);
}

enum reason swap_plan(const struct permit *permit, const struct secret_set *secrets,
                      const struct parts *parts, struct arena *arena, struct swap_plan *plan)
{
	struct planner planner = {permit, secrets, arena, plan, .shortest = SIZE_MAX};

	planner.opens_websocket = slice_equal(permit->target->method, SLICE(METHOD_WEBSOCKET));
	for (size_t i = 0; i < secrets->count; i++)
		if (secrets->items[i].placeholder.length < planner.shortest)
			planner.shortest = secrets->items[i].placeholder.length;

	enum reason reason =
		secrets->count ? elements_visit(parts, secrets, plan_element, &planner) : REASON_NONE;

	if (reason != REASON_NONE)
		return reason;
	for (size_t i = 0; i < secrets->count; i++)
		if (planner.opens_websocket || secrets->items[i].spec->inject)
			plan_without_placeholder(&planner, parts, &secrets->items[i]);
	for (size_t i = 0; i < plan->count; i++)
		if (secret_set_find(secrets, plan->placeholders[i])->value->length == 0)
			return REASON_SECRET_UNAVAILABLE;
	return REASON_NONE;
}

void swap_plan_add(struct swap_plan *plan, const struct secret_set *secrets,
                   const struct held_secret *held, struct arena *arena)
{
	plan_add(&(struct planner){.secrets = secrets, .arena = arena, .plan = plan}, held, false);
}

bool swap_is_permitted(const struct permit *permit, const struct secret_set *secrets,
                       const struct swap_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct held_secret *held = secret_set_find(secrets, plan->placeholders[i]);
		if (!held || policy_secret_scope(held->spec, permit->target) != SCOPE_WITHIN)
			return false;
	}
	return true;
}
