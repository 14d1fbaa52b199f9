/*
 * The inspector of calls to a model service. It finds requests for the provider to fetch an
 * address.
 */
#include "base/codec/encoding.h"
#include "base/memory.h"
#include "daemon/inspect/inspection.h"
#include "daemon/inspect/json/json_messages.h"
#include "daemon/inspect/model/provider_fetch.h"
#include "daemon/wire/http/content.h"
#include "policy/inspect/specs/provider.h"

#include <stdlib.h>

enum {
	SERVICES_MAX = BOUND_MAX * (1 + POLICY_ANCESTORS_MAX),
};

/* The services that check a call, for the sandbox or an ancestor. */
struct services {
	const struct service_spec *items[SERVICES_MAX];
	size_t count;
	const struct binding *fetching; /* an entry for which every call is a fetch, or NULL */
};

/* One service's check of a prompt. An inspection's `state` is a list of these, on the heap. */
struct check {
	char *service;
	struct fetch_search *search;
	struct check *next;
};

static bool refuse(struct failure *failure, const char *cause)
{
	return failure_set(failure, REASON_PROVIDER_FETCH, cause);
}

static void add_service(struct services *services, const struct binding *binding)
{
	if (binding->fetch && !services->fetching)
		services->fetching = binding;
	for (size_t i = 0; i < services->count; i++)
		if (services->items[i] == binding->service)
			return;
	services->items[services->count++] = binding->service;
}

static struct services find_services(const struct inspection *inspection)
{
	struct services services = {0};
	const struct sandbox *sandbox = inspection->sandbox;

	for (size_t level = 0; sandbox && level <= POLICY_ANCESTORS_MAX; level++) {
		struct bound bound = bindings_find(sandbox->bindings, inspection->target);
		for (size_t i = 0; i < bound.count; i++)
			if (bound.bindings[i]->kind == INTENT_PROVIDER)
				add_service(&services, bound.bindings[i]);
		sandbox = sandbox->parent;
	}
	return services;
}

static enum progress add_fetch(struct inspection *inspection, const char *service,
                               struct slice feature, struct failure *failure)
{
	inspection->intent.service = arena_copy(inspection->arena, slice_of(service));
	return inspection_add(inspection, &act_provider_fetch, feature, failure) ? PARSE_DONE
	                                                                         : PARSE_INVALID;
}

static enum progress begin_checks(struct inspection *inspection, struct json_pass *json,
                                  struct failure *failure)
{
	struct services services = find_services(inspection);
	const struct binding *fetching = services.fetching;

	if (fetching)
		return add_fetch(inspection, fetching->service->name, slice_of(fetching->fetch), failure);
	for (size_t i = services.count; i-- > 0;) {
		struct check *check = NEW(struct check);
		*check =
			(struct check){slice_duplicate(slice_of(services.items[i]->name)),
		                   fetch_search_new(&services.items[i]->fetches, json), inspection->state};
		inspection->state = check;
	}
	return PARSE_INCOMPLETE;
}

static enum progress finish_checks(struct inspection *inspection, struct failure *failure)
{
	for (const struct check *check = inspection->state; check; check = check->next)
		if (fetch_search_feature(check->search).length)
			return add_fetch(inspection, check->service, fetch_search_feature(check->search),
			                 failure);
	return PARSE_DONE;
}

static void release_checks(struct inspection *inspection)
{
	while (inspection->state) {
		struct check *check = inspection->state;
		inspection->state = check->next;
		fetch_search_free(check->search);
		free(check->service);
		free(check);
	}
}

/* A service that no longer checks the call has no fetches, and a new one has missed the start. */
static bool review(struct inspection *inspection, struct failure *failure)
{
	static const struct fetches none;
	struct services services = find_services(inspection);
	size_t renewed = 0;

	for (struct check *check = inspection->state; check; check = check->next) {
		const struct fetches *fetches = &none;
		for (size_t i = 0; i < services.count; i++)
			if (strcmp(services.items[i]->name, check->service) == 0)
				fetches = &services.items[i]->fetches;
		fetch_search_renew(check->search, fetches);
		renewed += fetches != &none;
	}
	return !inspection->state || (renewed == services.count && !services.fetching) ||
	       refuse(failure, "it began before the entry that now binds it");
}

/*
 * Given a parameter with $, Google's servers take the method, the type or the body from the query.
 */
static bool has_system_parameter(struct slice query)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(query.length);
	struct slice rest, before;

	percent_decode(&plain, query);
	for (rest = buffer_slice(&plain); slice_cut(&rest, '$', &before);)
		if (!slice_starts_with(rest, SLICE("alt=")))
			return true;
	return false;
}

/* Google's servers also take a request's field from a parameter such as contents.parts.text. */
static bool has_field_path(struct slice query)
{
	SCOPED(buffer_release) struct buffer names = buffer_growing(query.length);

	for (struct slice parameter, name; query.length;) {
		slice_cut(&query, '&', &parameter);
		slice_cut(&parameter, '=', &name);
		percent_decode(&names, name);
	}
	return slice_has(buffer_slice(&names), '.');
}

static bool check_head(const struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;

	if (inspection->target->override.length || has_system_parameter(request->query) ||
	    has_field_path(request->query))
		return refuse(failure, "a method override, or a parameter with $ or a dot, could hide one");
	return request->body == BODY_NONE || content_could_be_json(request) ||
	       refuse(failure, "send JSON in UTF-8, or use the service's -write form");
}

static enum progress begin(struct inspection *inspection, struct failure *failure)
{
	return check_head(inspection, failure)
	           ? begin_checks(inspection, inspection_json(inspection), failure)
	           : PARSE_INVALID;
}

static enum reason begin_message(struct inspection *inspection, struct json_pass *json)
{
	struct failure failure;

	return begin_checks(inspection, json, &failure) == PARSE_INCOMPLETE ? REASON_NONE
	                                                                    : REASON_PROVIDER_FETCH;
}

static enum reason end_message(struct inspection *inspection)
{
	struct failure failure;

	if (finish_checks(inspection, &failure) == PARSE_INVALID)
		return failure.reason;
	return inspection->intent.count ? REASON_PROVIDER_FETCH : REASON_NONE;
}

static bool receive(struct inspection *inspection, const struct message *response,
                    struct answer_filters *filters, struct failure *failure)
{
	static const struct json_messages_judge judge = {begin_message, end_message, release_checks};

	(void)failure;
	if (response->status == 101)
		filters->to_origin = json_messages_new(inspection, &judge);
	return true;
}

const struct inspector provider_inspector = {.begin = begin,
                                             .finish = finish_checks,
                                             .release = release_checks,
                                             .review = review,
                                             .streams = true,
                                             .prepare = json_messages_prepare,
                                             .receive = receive};
