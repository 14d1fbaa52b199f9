#include "broker/swap/swap.h"

#include "broker/swap/bloom_filter.h"
#include "policy/net/method.h"

enum {
	/* Each can turn a few bytes of a request into the 16 KiB of a value. */
	SWAPS_MAX = 8,
	/* For so many, a search for each costs less than a first pass that spares most searches. */
	FEW_HOLDINGS = 4,
};

struct planner {
	const struct permit *permit;
	const struct wallet *wallet;
	struct arena *arena;
	struct swap_plan *plan;
	size_t swaps;
	size_t shortest; /* of the placeholders */
	bool opens_websocket;
};

struct wallet swap_local_wallet(const struct permit *permit, const struct wallet *wallet,
                                struct arena *arena)
{
	const struct host *host = &permit->target->origin.host;
	uint64_t bit = wallet->count > FEW_HOLDINGS ? rule_set_host_bit(host_slice(host)) : UINT64_MAX;
	struct holding *local = NULL;
	size_t count = 0;

	for (size_t i = 0; i < wallet->count; i++) {
		const struct secret_spec *spec = wallet->holdings[i].spec;
		if (!(spec->to->host_bits & bit) || !policy_secret_names_host(spec, host))
			continue;
		local = local ? local : ARENA_NEW(arena, struct holding, wallet->count - i);
		local[count++] = wallet->holdings[i];
	}
	return (struct wallet){local, count};
}

struct wallet swap_planned_wallet(const struct swap_plan *plan, const struct wallet *wallet,
                                  struct arena *arena)
{
	struct holding *planned = plan->count ? ARENA_NEW(arena, struct holding, plan->count) : NULL;
	size_t count = 0;

	for (size_t i = 0; i < plan->count; i++) {
		const struct holding *holding = wallet_find(wallet, plan->placeholders[i]);
		if (holding)
			planned[count++] = *holding;
	}
	return (struct wallet){planned, count};
}

bool swap_looks_into(const struct wallet *local, enum place_kind kind)
{
	for (size_t i = 0; i < local->count; i++)
		if (places_have_kind(local->holdings[i].spec->places, kind) ||
		    places_have_kind(local->holdings[i].spec->known_places, kind))
			return true;
	return false;
}

size_t swap_plan_find(const struct swap_plan *plan, const struct holding *holding)
{
	size_t i = 0;

	while (i < plan->count && !slice_equal(plan->placeholders[i], holding->placeholder))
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
size_t swap_next_placeholder(const struct site *site, const struct holding *holding, size_t from)
{
	struct slice text = site->text, placeholder = holding->placeholder;

	if (!is_place_of(site, holding->spec))
		return text.length;
	for (; (from += slice_find(slice_skip(text, from), placeholder)) < text.length;
	     from += placeholder.length)
		if (site->place.kind == PLACE_PATH || is_word_at(site, from, placeholder.length))
			return from;
	return text.length;
}

static void plan_add(struct planner *planner, const struct holding *holding, bool injected)
{
	struct swap_plan *plan = planner->plan;

	if (swap_plan_find(plan, holding) < plan->count)
		return;
	if (plan->count == 0) {
		plan->names = ARENA_NEW(planner->arena, struct slice, planner->wallet->count);
		plan->placeholders = ARENA_NEW(planner->arena, struct slice, planner->wallet->count);
		plan->injected = ARENA_NEW(planner->arena, bool, planner->wallet->count);
	}
	plan->injected[plan->count] = injected;
	plan->names[plan->count] = arena_copy(planner->arena, slice_of(holding->spec->name));
	plan->placeholders[plan->count++] = arena_copy(planner->arena, holding->placeholder);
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

static enum reason plan_holding(struct planner *planner, const struct site *site,
                                const struct holding *holding)
{
	struct slice text = site->text, placeholder = holding->placeholder;
	size_t next_in_place = 0;

	for (size_t at = 0; (at += slice_find(slice_skip(text, at), placeholder)) < text.length;
	     at += placeholder.length) {
		enum secret_scope scope = SCOPE_ELSEWHERE;
		if (next_in_place <= at)
			next_in_place = swap_next_placeholder(site, holding, at);
		if (next_in_place == at)
			scope = scope_at(site, holding->spec, planner->permit->target);

		if (scope == SCOPE_ORIGIN)
			return REASON_SECRET_OUT_OF_SCOPE;
		if (scope == SCOPE_WITHIN && ++planner->swaps > SWAPS_MAX)
			return REASON_TOO_LARGE;
		if (scope == SCOPE_WITHIN)
			plan_add(planner, holding, false);
		else if (site->place.kind < PLACE_FORM)
			planner->plan->misdirected = true;
	}
	return REASON_NONE;
}

static enum reason plan_site(const struct site *site, void *context)
{
	struct planner *planner = context;
	const struct wallet *wallet = planner->wallet;
	bool is_sketched = wallet->count > FEW_HOLDINGS;
	enum reason reason = REASON_NONE;
	struct sketch sketch;

	if (site->text.length < planner->shortest)
		return reason;
	if (is_sketched)
		sketch_make(&sketch, site->text);
	for (size_t i = 0; i < wallet->count && reason == REASON_NONE; i++)
		if (!is_sketched || sketch_may_hold(&sketch, wallet->holdings[i].placeholder))
			reason = plan_holding(planner, site, &wallet->holdings[i]);
	return reason;
}

static bool can_inject(const struct planner *planner, const struct parts *parts,
                       const struct injection *inject)
{
	const struct swap_plan *plan = planner->plan;

	for (size_t i = 0; i < plan->count; i++) {
		const struct secret_spec *other = wallet_find(planner->wallet, plan->placeholders[i])->spec;
		if (plan->injected[i] &&
		    slice_equal_caseless(other->inject->place.name, inject->place.name))
			return false;
	}
	return !fields_find(&parts->fields, inject->place.name);
}

static void plan_unasked(struct planner *planner, const struct parts *parts,
                         const struct holding *holding)
{
	const struct secret_spec *spec = holding->spec;
	const struct target *target = planner->permit->target;
	bool injects = spec->inject && can_inject(planner, parts, spec->inject);
	bool in_messages = planner->opens_websocket && places_have_kind(spec->places, PLACE_WEBSOCKET);

	if ((injects || in_messages) && policy_secret_scope(spec, target) == SCOPE_WITHIN)
		plan_add(planner, holding, injects);
}

enum reason swap_plan(const struct permit *permit, const struct wallet *wallet,
                      const struct parts *parts, struct arena *arena, struct swap_plan *plan)
{
	struct planner planner = {permit,
	                          wallet,
	                          arena,
	                          plan,
	                          0,
	                          SIZE_MAX,
	                          slice_equal(permit->target->method, SLICE(METHOD_WEBSOCKET))};

	for (size_t i = 0; i < wallet->count; i++)
		if (wallet->holdings[i].placeholder.length < planner.shortest)
			planner.shortest = wallet->holdings[i].placeholder.length;

	enum reason reason =
		wallet->count ? sites_visit(parts, wallet, plan_site, &planner) : REASON_NONE;

	if (reason != REASON_NONE)
		return reason;
	for (size_t i = 0; i < wallet->count; i++)
		if (planner.opens_websocket || wallet->holdings[i].spec->inject)
			plan_unasked(&planner, parts, &wallet->holdings[i]);
	for (size_t i = 0; i < plan->count; i++)
		if (wallet_find(wallet, plan->placeholders[i])->value->length == 0)
			return REASON_SECRET_UNAVAILABLE;
	return REASON_NONE;
}

void swap_plan_add(struct swap_plan *plan, const struct wallet *wallet,
                   const struct holding *holding, struct arena *arena)
{
	plan_add(&(struct planner){.wallet = wallet, .arena = arena, .plan = plan}, holding, false);
}

bool swap_is_permitted(const struct permit *permit, const struct wallet *wallet,
                       const struct swap_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct holding *holding = wallet_find(wallet, plan->placeholders[i]);
		if (!holding || policy_secret_scope(holding->spec, permit->target) != SCOPE_WITHIN)
			return false;
	}
	return true;
}
