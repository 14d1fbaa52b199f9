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

struct prompts {
	struct filter filter;
	struct inspection *inspection;
	struct messages messages;
};

static bool refuse(struct failure *failure, const char *cause)
{
	return failure_set(failure, REASON_PROVIDER_FETCH, cause);
}

/* Adds an act if the call asks for a fetch, as this endpoint's service defines one. */
static bool check_fetches(struct inspection *inspection, const struct binding *binding,
                          struct slice json, struct failure *failure)
{
	SCOPED(buffer_release) struct buffer feature = buffer_growing(ACT_NAME_MAX);
	const struct service_spec *service = binding->service;

	if (binding->fetch)
		buffer_add_text(&feature, binding->fetch);
	else if (json.length && !provider_fetch_find(&service->fetches, json, &feature, failure))
		return false;
	if (buffer_length(&feature) == 0)
		return true;
	inspection->intent.service = arena_copy(inspection->arena, slice_of(service->name));
	return inspection_add(inspection, &act_provider_fetch, buffer_slice(&feature), failure);
}

/* Checks the prompt for each service that binds the sandbox or a parent, until a fetch is found. */
static bool read_prompt(struct inspection *inspection, struct slice json, struct failure *failure)
{
	const struct service_spec *done = NULL;

	for (const struct sandbox *sandbox = inspection->sandbox; sandbox; sandbox = sandbox->parent) {
		struct bound bound = bindings_find(sandbox->bindings, inspection->target);
		for (size_t i = 0; i < bound.count && inspection->intent.count == 0; i++) {
			const struct binding *binding = bound.bindings[i];
			if (binding->kind != INTENT_PROVIDER || (!binding->fetch && binding->service == done))
				continue;
			done = binding->service;
			if (!check_fetches(inspection, binding, json, failure))
				return false;
		}
	}
	return true;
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

/* The providers read JSON under each of these types, and curl and fetch send them by default. */
static bool has_json_type(const struct message *request)
{
	return !fields_find(&request->fields, SLICE("content-type")) ||
	       content_is_utf8(request,
	                       "application/json text/plain application/x-www-form-urlencoded");
}

static bool check_head(const struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;

	if (inspection->target->override.length || has_system_parameter(request->query) ||
	    has_field_path(request->query))
		return refuse(failure, "a method override, or a parameter with $ or a dot, could hide one");
	return request->body == BODY_NONE || has_json_type(request) ||
	       refuse(failure, "send JSON in UTF-8, or use the service's -write form");
}

static enum progress read_request(struct inspection *inspection, struct slice body, bool is_whole,
                                  struct failure *failure)
{
	if (!check_head(inspection, failure))
		return PARSE_INVALID;
	if (!is_whole)
		return PARSE_INCOMPLETE;
	return read_prompt(inspection, body, failure) ? PARSE_DONE : PARSE_INVALID;
}

static enum reason judge_message(struct messages *messages, struct buffer *out)
{
	struct inspection *inspection = CONTAINER_OF(messages, struct prompts, messages)->inspection;
	struct failure failure;

	if (!read_prompt(inspection, buffer_slice(&messages->text), &failure))
		return failure.reason;
	if (inspection->intent.count)
		return REASON_PROVIDER_FETCH;
	buffer_add(out, buffer_slice(&messages->raw));
	return REASON_NONE;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct messages *messages = &((struct prompts *)filter)->messages;
	enum reason reason = messages_feed(messages, data, judge_message, out);

	filter->held = messages_held(messages);
	return reason;
}

static void release(struct filter *filter)
{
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
		*prompts = (struct prompts){{.kind = &kind}, inspection, messages_new(true)};
		filters->to_origin = &prompts->filter;
	}
	return true;
}

const struct inspector provider_inspector = {
	.read = read_request, .prepare = prepare, .receive = receive};
