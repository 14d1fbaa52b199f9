#include "daemon/worker/secrets/call_secrets.h"

#include "broker/body/guard.h"
#include "broker/swap/foreign.h"
#include "daemon/io/time_share.h"
#include "daemon/wire/http/content.h"
#include "daemon/worker/secrets/websocket_filters.h"

enum {
	/* A body up to this length is checked for foreign credentials before any of it leaves. */
	GUARDED_BODY_HELD_MAX = 1024 * 1024
};

struct capture_context call_secrets_capture_context(const struct call_secrets *secrets)
{
	const struct sandbox_credentials *sandbox_credentials =
		secrets->tenant->snapshot->sandbox_credentials;

	return (struct capture_context){
		secrets->permit, &sandbox_credentials[secrets->permit->sandbox->index].capture_key};
}

/*
 * The secrets in the plan: first the sandbox's own, then captured tokens, also put in `captured`.
 */
static struct secret_set planned_secrets(const struct call_secrets *secrets, struct arena *arena,
                                         struct secret_set *captured)
{
	const struct swap_plan *plan = &secrets->plan;
	struct capture_context capturing = call_secrets_capture_context(secrets);
	struct secret_set own = swap_planned_secrets(plan, &secrets->tenant->secret_set, arena);
	struct secret_set all =
		capture_recall(&capturing, &own, plan->placeholders, plan->count, arena);

	captured->count = all.count - own.count;
	captured->items = captured->count ? all.items + own.count : NULL;
	return all;
}

bool call_secrets_is_permitted(const struct call_secrets *secrets)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct secret_set captured, secret_set = planned_secrets(secrets, &arena, &captured);

	return swap_is_permitted(secrets->permit, &secret_set, &secrets->plan);
}

/*
 * Adds the ancestors' secrets for this host. Otherwise a child that lacks a secret could send a
 * foreign credential where its parent cannot.
 */
static struct secret_set with_ancestors(const struct call_secrets *secrets, struct secret_set local,
                                        struct arena *arena)
{
	for (const struct tenant *tenant = secrets->tenant->parent; tenant; tenant = tenant->parent) {
		struct secret_set more = swap_local_secrets(secrets->permit, &tenant->secret_set, arena);
		struct held_secret *all = ARENA_NEW(arena, struct held_secret, local.count + more.count);
		for (size_t i = 0; i < local.count + more.count; i++)
			all[i] = i < local.count ? local.items[i] : more.items[i - local.count];
		local = (struct secret_set){.items = all, .count = local.count + more.count};
	}
	return local;
}

/* On the call's host, no foreign credential may stand in a place of one of these secrets. */
static struct secret_set guarded_secrets(const struct call_secrets *secrets, struct arena *arena)
{
	return with_ancestors(
		secrets, swap_local_secrets(secrets->permit, &secrets->tenant->secret_set, arena), arena);
}

static struct body_head body_head_of(const struct message *request)
{
	return (struct body_head){request->method, request->fields,
	                          request->body == BODY_SIZED ? request->length : 0};
}

static bool looks_into_body(struct call_secrets *secrets, const struct message *request)
{
	if (request->body == BODY_NONE)
		return false;

	SCOPED(arena_release) struct arena arena = {0};
	struct secret_set local = guarded_secrets(secrets, &arena);
	struct body_head head = body_head_of(request);
	enum content_type type = content_type_of(request);
	enum place_kind kind = type == CONTENT_FORM ? PLACE_FORM : PLACE_JSON;

	if (type != CONTENT_OTHER &&
	    (swap_looks_into(&local, kind) ||
	     (kind == PLACE_FORM && capture_looks_into_form(secrets->permit)))) {
		secrets->body_kind = kind;
		return true;
	}
	return head.length && head.length <= GUARDED_BODY_HELD_MAX &&
	       body_guard_is_needed(&local, &head);
}

bool call_secrets_needs_body(struct call_secrets *secrets, const struct message *request)
{
	secrets->holds_body = signing_is_asked(&secrets->tenant->secret_set, request)
	                          ? signing_needs_body(request)
	                          : looks_into_body(secrets, request);
	return secrets->holds_body;
}

static struct parts parts_of(const struct call_secrets *secrets, const struct message *request,
                             struct slice body)
{
	return (struct parts){request->fields,    request->path,          request->query, body,
	                      secrets->body_kind, .index = secrets->index};
}

void call_secrets_begin_index(struct call_secrets *secrets, struct slice body, struct arena *arena)
{
	if (!secrets->holds_body || secrets->body_kind == PLACE_NONE)
		return;

	SCOPED(arena_release) struct arena scratch = {0};
	struct secret_set local = guarded_secrets(secrets, &scratch);
	const struct capture *capture;

	secrets->index = body_index_new(secrets->body_kind, body, arena);
	for (size_t i = 0; i < local.count; i++) {
		body_index_look_for(secrets->index, local.items[i].spec->places);
		body_index_look_for(secrets->index, local.items[i].spec->known_places);
	}
	for (size_t i = 0; (capture = capture_at(secrets->permit->sandbox, i)); i++)
		if (policy_secret_names_host(capture->secret, &secrets->permit->target->origin.host))
			body_index_look_for(secrets->index, capture->secret->places);
}

bool call_secrets_index(struct call_secrets *secrets, bool *has_more, struct failure *failure)
{
	if (body_index_step(secrets->index, has_more) == REASON_NONE)
		return true;
	*failure = (struct failure){
		REASON_TOO_LARGE, "it has over 64 fields, or over 128 KiB, in the places of credentials",
		413, 0};
	return false;
}

static bool refuse(struct failure *failure, enum reason reason)
{
	if (reason == REASON_MALFORMED)
		return failure_malformed(failure,
		                         "its JSON is invalid, or repeats the key of a credential");
	if (reason != REASON_TOO_LARGE)
		return failure_set(failure, reason, NULL);
	*failure = (struct failure){
		reason, "it has over 8 placeholders to swap, or JSON over 128 levels deep", 413, 0};
	return false;
}

static bool begin_guard(struct call_secrets *secrets, const struct secret_set *guarded,
                        const struct message *request, struct failure *failure)
{
	struct body_head head = body_head_of(request);
	const char *cause;

	if (request->body == BODY_NONE || secrets->signing.wanted ||
	    !body_guard_is_needed(guarded, &head))
		return true;

	secrets->guard = body_guard_new(guarded, &head, &cause);
	if (!secrets->guard)
		return failure_malformed(failure, cause);
	body_guard_pause_when(secrets->guard, time_share_must_yield);
	return true;
}

bool call_secrets_guard(struct call_secrets *secrets, struct slice *rest, bool is_whole,
                        struct failure *failure)
{
	bool has_more;
	enum reason reason = body_guard_step(secrets->guard, rest, &has_more);

	if (reason == REASON_NONE && !has_more && is_whole) {
		reason = body_guard_read(secrets->guard, NULL);
		filter_free(STEAL(secrets->guard));
	} else if (reason == REASON_NONE && !has_more) {
		filter_chain_add(&secrets->filters->to_origin, FILTER_GUARD, STEAL(secrets->guard));
	}
	if (reason == REASON_FOREIGN_CREDENTIAL)
		return failure_set(
			failure, reason,
			"a field of its form, multipart or JSON body has the name of a credential. A "
			"placeholder works only in the places of its secret's \"in\"");
	if (reason == REASON_MALFORMED)
		return failure_malformed(failure, "servers could read its body in different ways");
	if (reason != REASON_NONE)
		*failure = (struct failure){
			reason, "its JSON is over 128 levels deep, or decompresses to over 16 MiB", 413, 0};
	return reason == REASON_NONE;
}

bool call_secrets_plan(struct call_secrets *secrets, const struct message *request,
                       struct slice gathered, struct arena *arena, struct failure *failure)
{
	struct slice body = secrets->holds_body ? gathered : SLICE("");
	SCOPED(arena_release) struct arena scratch = {0};
	struct capture_context capturing = call_secrets_capture_context(secrets);
	struct parts parts = parts_of(secrets, request, body);
	struct secret_set secret_set =
		capture_find(&capturing, &secrets->tenant->secret_set, &parts, &scratch);
	struct secret_set local = swap_local_secrets(secrets->permit, &secret_set, arena);
	struct secret_set guarded = with_ancestors(secrets, local, &scratch);

	if (!signing_plan(&secrets->signing, secrets->permit, &secret_set, request, arena,
	                  &secrets->plan, &parts.fields, failure))
		return false;
	bool may_swap_in_body = parts.body_kind == PLACE_FORM || parts.body_kind == PLACE_JSON;
	if (body.length && may_swap_in_body && content_coding_of(request) != CODING_NONE)
		return failure_malformed(failure, "a body that may hold a credential cannot be compressed");
	enum reason reason = swap_plan(secrets->permit, &secret_set, &parts, arena, &secrets->plan);
	if (reason == REASON_NONE)
		reason = foreign_check(&guarded, &parts);
	secrets->bars_cookies = foreign_bars_cookies(&guarded);
	secrets->reads_messages = request->websocket && swap_looks_into(&local, PLACE_WEBSOCKET);
	return reason == REASON_NONE ? begin_guard(secrets, &guarded, request, failure)
	                             : refuse(failure, reason);
}

bool call_secrets_check_trailers(const struct call_secrets *secrets, const struct fields *trailers,
                                 struct failure *failure)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct secret_set guarded = guarded_secrets(secrets, &arena);
	enum reason reason = foreign_check(&guarded, &(struct parts){.fields = *trailers});

	return reason == REASON_NONE || failure_set(failure, reason, "it stands in a trailer");
}

/* Removes the offers of encodings that could not be scanned, and cookies if they are barred. */
static void restrict_request(const struct call_secrets *secrets, struct fields *fields,
                             struct arena *arena)
{
	*fields = fields_without(fields,
	                         secrets->bars_cookies ? "Sec-WebSocket-Extensions Cookie"
	                                               : "Sec-WebSocket-Extensions",
	                         arena);
	for (size_t i = 0; i < fields->count; i++) {
		struct field *field = &fields->items[i];
		if (slice_equal_caseless(field->name, SLICE("accept-encoding")))
			field->value = content_scannable_offer(field->value, arena);
		else if (slice_equal_caseless(field->name, SLICE("grpc-accept-encoding")))
			field->value = SLICE("identity");
	}
}

bool call_secrets_prepare(struct call_secrets *secrets, struct message *request, struct slice body,
                          struct swapped_body *swapped, struct arena *arena,
                          struct failure *failure)
{
	struct parts parts = parts_of(secrets, request, body);
	struct secret_set captured, secret_set = planned_secrets(secrets, arena, &captured);

	parts.swapped = swapped;
	if (!swap_apply(secrets->permit, &secret_set, &secrets->plan, arena, &parts))
		return failure_set(failure, REASON_SECRET_UNAVAILABLE, NULL);
	request->fields = parts.fields;
	request->path = parts.path;
	request->query = parts.query;
	request->holds_secret = secrets->plan.count > 0;

	/* A scanner taken now knows the values that were sent, even if they rotate later. */
	scanner_drop(secrets->scanner);
	secrets->scanner = scanners_take(secrets->scanners, secrets->tenant->snapshot, secrets->permit,
	                                 &secrets->tenant->secret_set, &captured);
	secrets->scanner_bytes = captured.count ? scanner_size(secrets->scanner) : 0;
	if (secrets->scanner || secrets->is_metered)
		restrict_request(secrets, &request->fields, arena);
	secrets->answer.is_awaited = capture_is_due(secrets->permit);
	if (secrets->answer.is_awaited)
		held_answer_ask(&request->fields, arena);
	if (secrets->signing.wanted)
		filter_chain_add(&secrets->filters->to_origin, FILTER_SIGN,
		                 signing_apply(&secrets->signing, request, arena));
	return true;
}

struct fields call_secrets_receive_fields(struct call_secrets *secrets, const struct fields *fields,
                                          struct arena *arena)
{
	if (!secrets->scanner || fields->count == 0)
		return *fields;

	struct fields kept = fields_without(fields, secrets->bars_cookies ? "Set-Cookie" : "", arena);
	for (size_t i = 0; i < kept.count; i++) {
		struct field *field = &kept.items[i];
		field->name = scrub_text(secrets->scanner, &secrets->scrubbed, field->name, arena);
		field->value = scrub_text(secrets->scanner, &secrets->scrubbed, field->value, arena);
	}
	return kept;
}

static bool choose_filters(struct call_secrets *secrets, const struct message *response,
                           struct failure *failure)
{
	const struct scanner *scanner = secrets->scanner;
	enum content_coding coding = content_coding_of(response);
	struct filter *scrubber;

	if (coding == CODING_OTHER)
		return failure_set(
			failure, REASON_UNSCANNABLE,
			"it is compressed in another way than by one of gzip, deflate, zstd and br");
	if (response->websocket)
		scrubber = websocket_scrub_new(scanner, &secrets->scrubbed);
	else if (coding != CODING_NONE)
		scrubber = scrub_compressed_new(scanner, coding, &secrets->scrubbed);
	else if (content_is_grpc(response))
		scrubber = scrub_grpc_new(scanner, &secrets->scrubbed);
	else
		scrubber = scrub_plain_new(scanner, &secrets->scrubbed);
	filter_chain_add(&secrets->filters->to_client, FILTER_SCRUB, scrubber);
	if (response->websocket && secrets->reads_messages)
		filter_chain_add(&secrets->filters->to_origin, FILTER_SWAP,
		                 websocket_swap_new(secrets->permit, &secrets->tenant->secret_set,
		                                    &secrets->plan, scanner));
	return true;
}

bool call_secrets_receive(struct call_secrets *secrets, struct message *response,
                          struct arena *arena, struct failure *failure)
{
	if (!secrets->scanner)
		return true;
	if (response->body != BODY_NONE && !choose_filters(secrets, response, failure))
		return false;
	response->phrase = scrub_text(secrets->scanner, &secrets->scrubbed, response->phrase, arena);
	response->fields = call_secrets_receive_fields(secrets, &response->fields, arena);
	return true;
}

void call_secrets_release(struct call_secrets *secrets)
{
	filter_free(STEAL(secrets->guard));
	held_answer_release(&secrets->answer);
	signing_release(&secrets->signing);
	scanner_drop(STEAL(secrets->scanner));
}
