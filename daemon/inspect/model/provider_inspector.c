/*
 * The inspector of calls to a model service. It finds requests for the provider to fetch an
 * address.
 */
#include "base/codec/encoding.h"
#include "base/memory.h"
#include "daemon/inspect/inspection.h"
#include "daemon/inspect/model/provider_fetch.h"
#include "daemon/wire/http/content.h"
#include "daemon/wire/websocket/websocket_messages.h"
#include "policy/inspect/specs/provider.h"

#include <stdlib.h>

enum {
	SERVICES_MAX = BOUND_MAX * (1 + POLICY_ANCESTORS_MAX),
	MESSAGE_STEP = 8 * 1024,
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

/* The filter of a WebSocket's messages. */
struct prompts {
	struct filter filter;
	struct inspection *inspection;
	struct messages messages;
	struct json_pass *json; /* NULL until a message has its first byte */
	size_t taken;           /* of the message's text */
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

/* Reads what has come of the message since the last call. */
static enum reason read_message(struct prompts *prompts)
{
	struct slice text = slice_skip(buffer_slice(&prompts->messages.text), prompts->taken);
	struct failure failure;

	prompts->taken += text.length;
	if (text.length && !prompts->json) {
		prompts->json = json_pass_new();
		if (begin_checks(prompts->inspection, prompts->json, &failure) != PARSE_INCOMPLETE)
			return REASON_PROVIDER_FETCH;
	}
	while (text.length)
		if (!json_pass_step(prompts->json, &text, &failure))
			return failure.reason;
	return REASON_NONE;
}

static void forget_message(struct prompts *prompts)
{
	release_checks(prompts->inspection);
	json_pass_free(STEAL(prompts->json));
	prompts->taken = 0;
}

static enum reason judge_message(struct messages *messages, struct buffer *out)
{
	struct prompts *prompts = CONTAINER_OF(messages, struct prompts, messages);
	enum reason reason = read_message(prompts);
	struct failure failure;

	if (reason != REASON_NONE)
		return reason;
	if ((prompts->json && !json_pass_finish(prompts->json, &failure)) ||
	    finish_checks(prompts->inspection, &failure) == PARSE_INVALID)
		return failure.reason;
	if (prompts->inspection->intent.count)
		return REASON_PROVIDER_FETCH;
	forget_message(prompts);
	buffer_add(out, buffer_slice(&messages->raw));
	return REASON_NONE;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct prompts *prompts = (struct prompts *)filter;
	enum reason reason =
		messages_feed(&prompts->messages, slice_head(data, MESSAGE_STEP), judge_message, out);

	if (reason == REASON_NONE)
		reason = read_message(prompts);
	filter->held = messages_held(&prompts->messages) + json_pass_size(prompts->json);
	if (reason == REASON_NONE && data.length > MESSAGE_STEP)
		return filter_pause(filter, slice_skip(data, MESSAGE_STEP));
	return reason;
}

static void release(struct filter *filter)
{
	forget_message((struct prompts *)filter);
	messages_release(&((struct prompts *)filter)->messages);
	free(filter);
}

static void prepare(struct inspection *inspection, struct message *request, struct arena *arena)
{
	if (inspection->request->websocket)
		request->fields = fields_without(&request->fields, "Sec-WebSocket-Extensions", arena);
}

static bool receive(struct inspection *inspection, const struct message *response,
                    struct answer_filters *filters, struct failure *failure)
{
	static const struct filter_kind kind = {feed, NULL, release};

	(void)failure;
	if (response->status == 101) {
		struct prompts *prompts = NEW(struct prompts);
		*prompts = (struct prompts){{.kind = &kind}, inspection, .messages = messages_new(true)};
		filters->to_origin = &prompts->filter;
	}
	return true;
}

const struct inspector provider_inspector = {.begin = begin,
                                             .finish = finish_checks,
                                             .release = release_checks,
                                             .review = review,
                                             .streams = true,
                                             .prepare = prepare,
                                             .receive = receive};
