#include "daemon/audit/review/suggest/suggest.h"

#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/suggest/doubts.h"
#include "daemon/audit/review/suggest/widen.h"

#include <stdlib.h>

enum {
	METHODS_MAX = 32 /* more than there are usual methods; unusual methods get no rule */
};

struct builder {
	struct arena *arena;
	struct sandbox_wants *sandbox;
	struct buffer items; /* of struct suggestion */
};

static void add(struct builder *builder, struct suggestion suggestion)
{
	suggestion.sandbox = builder->sandbox->name;
	buffer_add(&builder->items, slice_make(&suggestion, sizeof suggestion));
}

/* A set of methods, in alphabetical order. */
struct methods {
	struct slice items[METHODS_MAX];
	size_t count;
};

static bool has_method(const struct methods *methods, struct slice method)
{
	for (size_t i = 0; i < methods->count; i++)
		if (slice_equal(methods->items[i], method))
			return true;
	return false;
}

static void add_method(struct methods *methods, struct slice method)
{
	if (methods->count == METHODS_MAX || has_method(methods, method))
		return;

	size_t at = methods->count++;
	for (; at && facts_compare(methods->items[at - 1], method) > 0; at--)
		methods->items[at] = methods->items[at - 1];
	methods->items[at] = method;
}

static bool is_tunnel(const struct rule *candidate, const void *unused)
{
	(void)unused;
	return scheme_is_tunnel(candidate->scheme);
}

/* A file does not load if one of its tunnels hides a service's rules. */
static bool meets_tunnel(const struct sandbox_wants *sandbox, const struct rule *rule)
{
	for (const struct site_wants *site = sandbox->sites; site; site = site->next)
		if (site->is_tunnel &&
		    rule_covers_hosts(rule, &(struct rule){.reach = RULE_EXACT, .host = site->host}))
			return true;
	for (size_t i = 0; sandbox->sandbox && i < sandbox->sandbox->allow.count; i++)
		if (rule_set_find_overlapping(sandbox->sandbox->allow.sets[i], rule, is_tunnel))
			return true;
	return false;
}

/*
 * Counts the wants that one form of a service would settle. Returns 0 if the form has an entry that
 * might refuse one of them, because their bodies were never read. Also returns 0 if the form allows
 * a method that no want used, unless some want can be met only by the service.
 */
static size_t measure_fit(const struct sandbox_wants *sandbox, const struct service_offer *service,
                          size_t form)
{
	const struct rule_set *set = service->forms[form].use->rules;
	struct methods used = {0};
	bool is_needed = false;
	size_t count = 0;

	for (const struct site_wants *site = sandbox->sites; site; site = site->next) {
		for (const struct want *want = site->wants; want; want = want->next) {
			if (want->service == service && (want->doubt || want->is_bound))
				return 0;
			/* The -write form has no check for provider fetches either. */
			if (want->service == service && want->needs_service && form == 1)
				return 0;
			if (want->service == service && want->is_covered[form]) {
				add_method(&used, want->method);
				is_needed |= want->needs_service;
				count++;
			}
		}
	}
	for (const struct rule *rule = set->rules; count && rule < set->rules + set->count; rule++) {
		if ((rule->method_count == 0 && !is_needed) || meets_tunnel(sandbox, rule))
			return 0;
		for (size_t i = 0; !is_needed && i < rule->method_count; i++)
			if (!has_method(&used, rule->methods[i]))
				return 0;
	}
	return count;
}

static void offer_service(struct builder *builder, const struct service_offer *service)
{
	size_t reading = measure_fit(builder->sandbox, service, 0);
	size_t form = measure_fit(builder->sandbox, service, 1) > reading;
	uint64_t count = 0;

	if (form == 0 && reading == 0)
		return;
	for (const struct site_wants *site = builder->sandbox->sites; site; site = site->next) {
		for (struct want *want = site->wants; want; want = want->next) {
			if (want->service == service && want->is_covered[form]) {
				want->is_settled = true;
				sum_add(&count, want->count);
			}
		}
	}
	add(builder, (struct suggestion){.kind = SUGGEST_SERVICE,
	                                 .text = slice_of(service->forms[form].use->text),
	                                 .count = count});
}

/* The wants with one path. */
struct route_wants {
	const struct want *first;
	struct methods methods;
	uint64_t count;
	const char *service;
};

static const char *service_of(const struct want *want)
{
	for (size_t form = 0; want->service && !want->is_bound && form < COUNT_OF(want->is_covered);
	     form++)
		if (want->is_covered[form])
			return want->service->forms[form].use->text;
	return NULL;
}

static struct slice spell(struct builder *builder, const struct methods *methods,
                          const struct site_wants *site, struct slice path)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);

	for (size_t i = 0; i < methods->count; i++) {
		buffer_add(&text, methods->items[i]);
		buffer_add_text(&text, methods->items[i].length ? " " : "");
	}
	buffer_add(&text, site->origin);
	buffer_add_text(&text, path.length && path.data[0] != '/' ? " " : "");
	buffer_add(&text, path);
	return arena_copy(builder->arena, buffer_slice(&text));
}

static void offer_rules(struct builder *builder, const struct site_wants *site)
{
	SCOPED(arena_release) struct arena scratch = {0};
	SCOPED(table_release) struct table routes = {0};
	struct route_wants *route;

	for (struct want *want = site->wants; want; want = want->next) {
		if (want->needs_service && !want->is_settled && !want->doubt)
			want->doubt = &doubt_skips_check;
		if (want->doubt)
			add(builder,
			    (struct suggestion){
					.kind = SUGGEST_NOTHING,
					.text = spell(builder, &(struct methods){{want->method}, 1}, site, want->path),
					.host = site->host,
					.count = want->count,
					.doubt = want->doubt});
		if (want->doubt || want->is_settled)
			continue;
		route = table_get(&routes, want->path);
		if (!route) {
			route = ARENA_NEW(&scratch, struct route_wants, 1);
			*route = (struct route_wants){.first = want, .service = service_of(want)};
			table_put(&routes, want->path, route);
		}
		if (route->service != service_of(want))
			route->service = NULL;
		add_method(&route->methods, want->method);
		sum_add(&route->count, want->count);
	}
	TABLE_EACH (route, &routes)
		add(builder,
		    (struct suggestion){.kind = SUGGEST_RULE,
		                        .text = spell(builder, &route->methods, site, route->first->path),
		                        .host = site->host,
		                        .count = route->count,
		                        .service = route->service});
}

static struct slice path_of(struct slice text)
{
	return slice_skip(text, slice_find(text, SLICE("/")));
}

static int compare(const void *left, const void *right)
{
	const struct suggestion *a = left, *b = right;
	int order = (a->kind == SUGGEST_NOTHING) - (b->kind == SUGGEST_NOTHING);

	if (order == 0 && a->doubt)
		order = b->doubt->is_suspicious - a->doubt->is_suspicious;
	order = order ? order : facts_compare(a->sandbox, b->sandbox);
	order = order ? order : (int)a->kind - (int)b->kind;
	if (order == 0 && a->doubt)
		order = strcmp(a->doubt->explanation, b->doubt->explanation);
	order = order ? order : facts_compare(a->host, b->host);
	order = order ? order : facts_compare(path_of(a->text), path_of(b->text));
	return order ? order : facts_compare(a->text, b->text);
}

struct suggestions suggest(struct wants *wants)
{
	struct builder builder = {&wants->arena, wants->sandboxes, buffer_growing(SIZE_MAX / 2)};

	wants_finish(wants);
	for (; builder.sandbox; builder.sandbox = builder.sandbox->next) {
		for (size_t i = 0; i < wants->offers->count; i++)
			offer_service(&builder, &wants->offers->items[i]);
		for (struct site_wants *site = builder.sandbox->sites; site; site = site->next) {
			widen_site(builder.arena, site);
			offer_rules(&builder, site);
		}
	}

	struct suggestions result = {
		.items = (void *)arena_copy(builder.arena, buffer_slice(&builder.items)).data,
		.count = buffer_length(&builder.items) / sizeof *result.items,
		.left_out = wants->left_out,
	};
	buffer_release(&builder.items);
	qsort(result.items, result.count, sizeof *result.items, compare);
	return result;
}
