#include "broker/swap/swap.h"

#include "broker/swap/bloom_filter.h"
#include "policy/net/method.h"

enum {
	/* Each can turn a few bytes of a request into the 16 KiB of a value. */
	SWAPS_MAX = 8,
	/* For so many, a search for each costs less than a first pass that spares most searches. */
	FEW_SECRETS = 4,
};

struct planner {
	const struct permit *permit;
	const struct secret_set *secret_set;
	struct arena *arena;
	struct swap_plan *plan;
	size_t swaps;
	size_t shortest; /* of the placeholders */
	bool opens_websocket;
};

struct secret_set swap_local_secrets(const struct permit *permit,
                                     const struct secret_set *secret_set, struct arena *arena)
{
	const struct host *host = &permit->target->origin.host;
	uint64_t bit =
		secret_set->count > FEW_SECRETS ? rule_set_host_bit(host_slice(host)) : UINT64_MAX;
	struct held_secret *local = NULL;
	size_t count = 0;

	for (size_t i = 0; i < secret_set->count; i++) {
		const struct secret_spec *spec = secret_set->items[i].spec;
		if (!(spec->to->host_bits & bit) || !policy_secret_names_host(spec, host))
			continue;
		local = local ? local : ARENA_NEW(arena, struct held_secret, secret_set->count - i);
		local[count++] = secret_set->items[i];
	}
	return (struct secret_set){local, count};
}

struct secret_set swap_planned_secrets(const struct swap_plan *plan,
                                       const struct secret_set *secret_set, struct arena *arena)
{
	struct held_secret *planned =
		plan->count ? ARENA_NEW(arena, struct held_secret, plan->count) : NULL;
	size_t count = 0;

	for (size_t i = 0; i < plan->count; i++) {
		const struct held_secret *held_secret = secret_set_find(secret_set, plan->placeholders[i]);
		if (held_secret)
			planned[count++] = *held_secret;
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

size_t swap_plan_find(const struct swap_plan *plan, const struct held_secret *held_secret)
{
	size_t i = 0;

	while (i < plan->count && !slice_equal(plan->placeholders[i], held_secret->placeholder))
		i++;
	return i;
}

static bool is_word_at(const struct site *site, size_t start, size_t length)
{
	struct slice before = slice_skip(slice_head(site->text, start), start - 1), separator;
	struct slice rest = slice_head(slice_skip(site->text, start), length + 1);
	bool follows_label = site_is_subprotocols(site) && slice_equal(before, SLICE("."));

	return (follows_label || site_next_word(&before, &separator).length == 0) &&
	       site_next_word(&rest, &separator).length == length;
}

static bool is_place_of(const struct site *site, const struct secret_spec *spec)
{
	return !site->is_lookalike &&
	       (places_have(spec->places, &site->place) ||
	        (spec->inject && places_have((struct places){&spec->inject->place, 1}, &site->place)));
}

/* In a path it may be glued to a word, as Telegram's is to "bot". */
size_t swap_next_placeholder(const struct site *site, const struct held_secret *held_secret,
                             size_t from)
{
	struct slice text = site->text, placeholder = held_secret->placeholder;

	if (!is_place_of(site, held_secret->spec))
		return text.length;
	for (; (from += slice_find(slice_skip(text, from), placeholder)) < text.length;
	     from += placeholder.length)
		if (site->place.kind == PLACE_PATH || is_word_at(site, from, placeholder.length))
			return from;
	return text.length;
}

static void plan_add(struct planner *planner, const struct held_secret *held_secret, bool injected)
{
	struct swap_plan *plan = planner->plan;

	if (swap_plan_find(plan, held_secret) < plan->count)
		return;
	if (plan->count == 0) {
		plan->names = ARENA_NEW(planner->arena, struct slice, planner->secret_set->count);
		plan->placeholders = ARENA_NEW(planner->arena, struct slice, planner->secret_set->count);
		plan->injected = ARENA_NEW(planner->arena, bool, planner->secret_set->count);
	}
	plan->injected[plan->count] = injected;
	plan->names[plan->count] = arena_copy(planner->arena, slice_of(held_secret->spec->name));
	plan->placeholders[plan->count++] = arena_copy(planner->arena, held_secret->placeholder);
}

/* For a placeholder that stands in one of its secret's places. */
static enum secret_scope scope_at(const struct site *site, const struct secret_spec *spec,
                                  const struct target *target)
{
	enum secret_scope scope = policy_secret_scope(spec, target);

	if (scope != SCOPE_WITHIN || spec->by_use_count == 0)
		return scope;
	for (size_t i = 0; i < spec->by_use_count; i++)
		if (is_place_of(site, &spec->by_use[i]) &&
		    policy_secret_scope(&spec->by_use[i], target) == SCOPE_WITHIN)
			return SCOPE_WITHIN;
	return SCOPE_ORIGIN;
}

static enum reason plan_held_secret(struct planner *planner, const struct site *site,
                                    const struct held_secret *held_secret)
{
	struct slice text = site->text, placeholder = held_secret->placeholder;
	size_t next_in_place = 0;

	for (size_t at = 0; (at += slice_find(slice_skip(text, at), placeholder)) < text.length;
	     at += placeholder.length) {
		enum secret_scope scope = SCOPE_ELSEWHERE;
		if (next_in_place <= at)
			next_in_place = swap_next_placeholder(site, held_secret, at);
		if (next_in_place == at)
			scope = scope_at(site, held_secret->spec, planner->permit->target);

		if (scope == SCOPE_ORIGIN)
			return REASON_SECRET_OUT_OF_SCOPE;
		if (scope == SCOPE_WITHIN && ++planner->swaps > SWAPS_MAX)
			return REASON_TOO_LARGE;
		if (scope == SCOPE_WITHIN)
			plan_add(planner, held_secret, false);
		else if (site->place.kind < PLACE_FORM)
			planner->plan->misdirected = true;
	}
	return REASON_NONE;
}

static enum reason plan_site(const struct site *site, void *context)
{
	struct planner *planner = context;
	const struct secret_set *secret_set = planner->secret_set;
	bool is_filtered = secret_set->count > FEW_SECRETS;
	enum reason reason = REASON_NONE;
	struct bloom_filter bloom_filter;

	if (site->text.length < planner->shortest)
		return reason;
	if (is_filtered)
		bloom_filter_make(&bloom_filter, site->text);
	for (size_t i = 0; i < secret_set->count && reason == REASON_NONE; i++)
		if (!is_filtered || bloom_filter_may_hold(&bloom_filter, secret_set->items[i].placeholder))
			reason = plan_held_secret(planner, site, &secret_set->items[i]);
	return reason;
}

static bool can_inject(const struct planner *planner, const struct parts *parts,
                       const struct injection *inject)
{
	const struct swap_plan *plan = planner->plan;

	for (size_t i = 0; i < plan->count; i++) {
		const struct secret_spec *other =
			secret_set_find(planner->secret_set, plan->placeholders[i])->spec;
		if (plan->injected[i] &&
		    slice_equal_caseless(other->inject->place.name, inject->place.name))
			return false;
	}
	return !fields_find(&parts->fields, inject->place.name);
}

static void plan_unasked(struct planner *planner, const struct parts *parts,
                         const struct held_secret *held_secret)
{
	const struct secret_spec *spec = held_secret->spec;
	const struct target *target = planner->permit->target;
	bool injects = spec->inject && can_inject(planner, parts, spec->inject);
	bool in_messages = planner->opens_websocket && places_have_kind(spec->places, PLACE_WEBSOCKET);

	if ((injects || in_messages) && policy_secret_scope(spec, target) == SCOPE_WITHIN)
		plan_add(planner, held_secret, injects);
}

enum reason swap_plan(const struct permit *permit, const struct secret_set *secret_set,
                      const struct parts *parts, struct arena *arena, struct swap_plan *plan)
{
	struct planner planner = {permit,
	                          secret_set,
	                          arena,
	                          plan,
	                          0,
	                          SIZE_MAX,
	                          slice_equal(permit->target->method, SLICE(METHOD_WEBSOCKET))};

	for (size_t i = 0; i < secret_set->count; i++)
		if (secret_set->items[i].placeholder.length < planner.shortest)
			planner.shortest = secret_set->items[i].placeholder.length;

	enum reason reason =
		secret_set->count ? sites_visit(parts, secret_set, plan_site, &planner) : REASON_NONE;

	if (reason != REASON_NONE)
		return reason;
	for (size_t i = 0; i < secret_set->count; i++)
		if (planner.opens_websocket || secret_set->items[i].spec->inject)
			plan_unasked(&planner, parts, &secret_set->items[i]);
	for (size_t i = 0; i < plan->count; i++)
		if (secret_set_find(secret_set, plan->placeholders[i])->value->length == 0)
			return REASON_SECRET_UNAVAILABLE;
	return REASON_NONE;
}

void swap_plan_add(struct swap_plan *plan, const struct secret_set *secret_set,
                   const struct held_secret *held_secret, struct arena *arena)
{
	plan_add(&(struct planner){.secret_set = secret_set, .arena = arena, .plan = plan}, held_secret,
	         false);
}

bool swap_is_permitted(const struct permit *permit, const struct secret_set *secret_set,
                       const struct swap_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct held_secret *held_secret = secret_set_find(secret_set, plan->placeholders[i]);
		if (!held_secret || policy_secret_scope(held_secret->spec, permit->target) != SCOPE_WITHIN)
			return false;
	}
	return true;
}
