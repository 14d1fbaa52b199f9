#include "daemon/worker/call/call_leaks.h"

#include "base/json/writer.h"
#include "daemon/inspect/leak/leak_head.h"
#include "daemon/wire/http/content.h"
#include "daemon/worker/call/call_state.h"
#include "policy/inspect/providers.h"
#include "policy/sandboxes/leak_policy.h"

static const struct tenant *tenant_of(const struct leaks *leaks)
{
	return CONTAINER_OF(leaks, struct call_leaks, found)->tenant;
}

/* A program may show only the start of a placeholder. */
static bool is_placeholder(const struct leaks *leaks, struct slice token)
{
	for (const struct tenant *tenant = tenant_of(leaks); tenant && tenant->sandbox;
	     tenant = tenant->parent)
		for (size_t i = 0; i < tenant->secret_set.count; i++)
			if (slice_starts_with(tenant->secret_set.items[i].placeholder, token))
				return true;
	return false;
}

static bool is_exempt(const struct leaks *leaks, struct slice name)
{
	const struct sandbox *sandbox = tenant_of(leaks)->sandbox; /* NULL once it is removed */

	return sandbox && sandbox_exempts(sandbox, name);
}

static bool is_prompt(const struct call *call)
{
	return (call->request.websocket || content_type_of(&call->request) == CONTENT_JSON) &&
	       providers_is_model(call->leaks.tenant->sandbox, &call->admission.target);
}

bool call_leaks_fail(const struct call *call, struct failure *failure)
{
	return failure_set(failure, REASON_SECRET_LEAK, leaks_describe(&call->leaks.found));
}

static void prepare(struct call *call)
{
	struct call_leaks *leaks = &call->leaks;
	const struct tenant *tenant = call->client->tenant;

	leaks->tenant = tenant;
	leaks->mode = sandbox_leaks(tenant->sandbox);
	if (leaks->mode == LEAKS_OFF)
		return;
	leaks->found = (struct leaks){&call->arena,
	                              scanners_take_leak_values(call->client->services->scanners,
	                                                        tenant->snapshot, tenant->sandbox),
	                              is_placeholder, .is_exempt = is_exempt};
}

struct slice call_leaks_mask(struct call *call, struct slice text)
{
	if (!call->leaks.tenant)
		prepare(call);
	if (call->leaks.mode == LEAKS_OFF || text.length == 0)
		return text;

	/* The matches go into a list of their own, since this text is not one that leaves. */
	struct call_leaks unlisted = call->leaks;
	struct buffer copy = buffer_fixed(arena_new(&call->arena, text.length, 1), text.length);

	unlisted.found.items = NULL;
	unlisted.found.count = 0;
	buffer_add(&copy, text);
	leak_search_add(&(struct leak_search){&unlisted.found, .masked = &copy}, text, true);
	return buffer_slice(&copy);
}

/* aws-chunked only frames the bytes, so such a body can be searched as it is. */
static bool has_unknown_coding(struct call *call)
{
	struct message request = call->request;
	bool is_only_framed = true;

	if (request.body == BODY_NONE || content_coding_of(&request) != CODING_OTHER)
		return false;
	for (size_t i = 0; i < request.fields.count; i++)
		if (slice_equal_caseless(request.fields.items[i].name, SLICE("content-encoding")))
			is_only_framed &= slice_equal(request.fields.items[i].value, SLICE("aws-chunked"));
	request.fields = fields_without(&request.fields, "Content-Encoding", &call->arena);
	return !is_only_framed || content_coding_of(&request) != CODING_NONE;
}

bool call_leaks_begin(struct call *call, struct failure *failure)
{
	struct call_leaks *leaks = &call->leaks;
	const struct tenant *tenant = call->client->tenant;

	prepare(call);
	if (leaks->mode == LEAKS_OFF)
		return true;

	struct slice path =
		leak_head_search(&leaks->found, tenant->sandbox, &call->admission.target, &call->request);
	if (leaks->found.count)
		call->admission.log.masked_path = path;
	if (leaks->mode != LEAKS_REFUSE)
		return true;
	if (call->request.websocket)
		call->request.fields =
			fields_without(&call->request.fields, "Sec-WebSocket-Extensions", &call->arena);
	leaks->is_prompt =
		(call->request.body != BODY_NONE || call->request.websocket) && is_prompt(call);
	if (leaks->found.count)
		return call_leaks_fail(call, failure);
	return !has_unknown_coding(call) ||
	       failure_set(failure, REASON_MALFORMED,
	                   "its body must be searched for secrets, so it may have one Content-Encoding "
	                   "of gzip, deflate, zstd or br, and no grpc-encoding");
}

struct body_search *call_leaks_body(struct call *call)
{
	struct body_search *body = call->leaks.body;

	if (body)
		return body;
	body = call->leaks.body = ARENA_NEW(&call->arena, struct body_search, 1);
	body->call = call;
	body->waiting = buffer_growing(2 * (size_t)HELD_BODY_MAX);
	leak_body_init(&body->reader, &call->leaks.found, &call->request);
	call->leaks.is_prompt &= !body->reader.pack;
	if (call->leaks.is_prompt && leak_body_is_plain(&body->reader))
		body->reader.search.masked = &call->kept;
	else if (call->leaks.is_prompt)
		leak_body_copy(&body->reader);
	return body;
}

bool call_leaks_check_trailers(struct call *call, const struct fields *trailers,
                               struct failure *failure)
{
	size_t before = call->leaks.found.count;

	if (call->leaks.mode == LEAKS_OFF)
		return true;
	leak_head_search_trailers(&call->leaks.found, trailers);
	/* A list that is full may hide another leak. */
	return call->leaks.mode == LEAKS_FLAG ||
	       (call->leaks.found.count == before && before < LEAKS_LISTED_MAX) ||
	       call_leaks_fail(call, failure);
}

bool call_leaks_review(struct call *call, struct failure *failure)
{
	bool has_more_to_send =
		call->state < CALL_SENDING || call->request.websocket ||
		(call->request_state != REQUEST_SENT && call->request.body != BODY_NONE);

	return !call->leaks.tenant || call->leaks.mode == LEAKS_REFUSE || !has_more_to_send ||
	       sandbox_leaks(call->client->tenant->sandbox) != LEAKS_REFUSE ||
	       failure_set(failure, REASON_SECRET_LEAK, "it began before `leaks: refuse` was set");
}

void call_leaks_conclude(struct call *call)
{
	struct call_leaks *leaks = &call->leaks;
	struct call_log *log = &call->admission.log;

	if (leaks->is_concluded)
		return;
	leaks->is_concluded = true;
	if (leaks->found.count == 0)
		return;

	SCOPED(buffer_release) struct buffer json = buffer_growing(SIZE_MAX / 2);
	struct slice *detail = log->open ? &log->outcome.detail : &log->detail;
	*detail = call_leaks_mask(call, *detail); /* it may have a model's name from the prompt */
	buffer_add(&json, detail->length ? slice_head(*detail, detail->length - 1) : SLICE("{"));
	leaks_write(&leaks->found, "leaks", leaks->tenant->sandbox && is_prompt(call), &json);
	jsonw_close(&json, '}');
	*detail = arena_copy(&call->arena, buffer_slice(&json));
	log->outcome.flags |= AUDIT_SECRET_IN_REQUEST | (leaks->has_masked ? AUDIT_SECRET_REDACTED : 0);
}

void call_leaks_release(struct call *call)
{
	if (call->leaks.body) {
		leak_body_release(&call->leaks.body->reader);
		buffer_release(&call->leaks.body->waiting);
	}
	leak_values_drop(STEAL(call->leaks.found.values));
}
