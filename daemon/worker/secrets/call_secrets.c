#include "daemon/worker/secrets/call_secrets.h"

#include "broker/body/guard.h"
#include "broker/swap/foreign.h"
#include "daemon/wire/http/content.h"
#include "daemon/worker/core/tenant.h"
#include "daemon/worker/secrets/websocket_filters.h"

enum {
	/* A body up to this length is checked for foreign credentials before any of it leaves. */
	GUARDED_BODY_HELD_MAX = 1024 * 1024
};

struct captor brokerage_captor(const struct brokerage *brokerage)
{
	const struct badge *badges = brokerage->worker->snapshot->badges;

	return (struct captor){brokerage->permit,
	                       &badges[brokerage->permit->sandbox->index].capture_key};
}

/* What the plan names: the sandbox's secrets, and after them the tokens that are `captured`. */
static struct wallet planned_wallet(const struct brokerage *brokerage, struct arena *arena,
                                    struct wallet *captured)
{
	const struct swap_plan *plan = &brokerage->plan;
	struct captor captor = brokerage_captor(brokerage);
	struct wallet own = swap_planned_wallet(plan, brokerage->wallet, arena);
	struct wallet all = capture_recall(&captor, &own, plan->placeholders, plan->count, arena);

	captured->count = all.count - own.count;
	captured->holdings = captured->count ? all.holdings + own.count : NULL;
	return all;
}

bool brokerage_is_permitted(const struct brokerage *brokerage)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct wallet captured, wallet = planned_wallet(brokerage, &arena, &captured);

	return swap_is_permitted(brokerage->permit, &wallet, &brokerage->plan);
}

/* A child that lacks a secret must not be freer than its parent to bring someone else's. */
static struct wallet with_ancestors(const struct brokerage *brokerage, struct wallet local,
                                    struct arena *arena)
{
	for (const struct sandbox *above = brokerage->permit->sandbox->parent; above;
	     above = above->parent) {
		const struct tenant *tenant = tenant_find(brokerage->worker, slice_of(above->name));
		struct wallet more = swap_local_wallet(brokerage->permit, &tenant->wallet, arena);
		struct holding *all = ARENA_NEW(arena, struct holding, local.count + more.count);
		for (size_t i = 0; i < local.count + more.count; i++)
			all[i] = i < local.count ? local.holdings[i] : more.holdings[i - local.count];
		local = (struct wallet){.holdings = all, .count = local.count + more.count};
	}
	return local;
}

/* The secrets whose places are closed to foreign credentials on the call's host. */
static struct wallet guarded_wallet(const struct brokerage *brokerage, struct arena *arena)
{
	return with_ancestors(brokerage, swap_local_wallet(brokerage->permit, brokerage->wallet, arena),
	                      arena);
}

static struct body_head body_head_of(const struct message *request)
{
	return (struct body_head){request->method, request->fields,
	                          request->body == BODY_SIZED ? request->length : 0};
}

static bool looks_into_body(struct brokerage *brokerage, const struct message *request)
{
	if (request->body == BODY_NONE)
		return false;

	SCOPED(arena_release) struct arena arena = {0};
	struct wallet local = guarded_wallet(brokerage, &arena);
	struct body_head head = body_head_of(request);
	enum content_type type = content_type_of(request);
	enum place_kind kind = type == CONTENT_FORM ? PLACE_FORM : PLACE_JSON;

	if (type != CONTENT_OTHER &&
	    (swap_looks_into(&local, kind) ||
	     (kind == PLACE_FORM && capture_looks_into_form(brokerage->permit)))) {
		brokerage->body_kind = kind;
		return true;
	}
	return head.length && head.length <= GUARDED_BODY_HELD_MAX &&
	       body_guard_is_needed(&local, &head);
}

bool brokerage_needs_body(struct brokerage *brokerage, const struct message *request)
{
	if (signing_is_asked(brokerage->wallet, request))
		return signing_needs_body(request);
	return looks_into_body(brokerage, request);
}

static struct parts parts_of(const struct brokerage *brokerage, const struct message *request,
                             struct slice body)
{
	return (struct parts){request->fields, request->path, request->query, body,
	                      brokerage->body_kind};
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

/* Checks the body so far. The guard stays as a filter for the rest of one that is not whole. */
static bool guard_body(struct brokerage *brokerage, const struct wallet *guarded,
                       const struct message *request, struct gathered_body body,
                       struct failure *failure)
{
	struct body_head head = body_head_of(request);
	const char *cause;

	if (request->body == BODY_NONE || brokerage->signing.wanted ||
	    !body_guard_is_needed(guarded, &head))
		return true;
	brokerage->to_origin = body_guard_new(guarded, &head, &cause);
	if (!brokerage->to_origin)
		return failure_malformed(failure, cause);

	enum reason reason = body_guard_read(brokerage->to_origin, &body.bytes);
	if (reason == REASON_NONE && body.is_whole)
		reason = body_guard_read(brokerage->to_origin, NULL);
	if (body.is_whole)
		filter_free(STEAL(brokerage->to_origin));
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

bool brokerage_plan(struct brokerage *brokerage, const struct message *request,
                    struct gathered_body gathered, struct arena *arena, struct failure *failure)
{
	struct slice body = gathered.is_held ? gathered.bytes : SLICE("");
	SCOPED(arena_release) struct arena scratch = {0};
	struct captor captor = brokerage_captor(brokerage);
	struct parts parts = parts_of(brokerage, request, body);
	struct wallet wallet = capture_find(&captor, brokerage->wallet, &parts, &scratch);
	struct wallet local = swap_local_wallet(brokerage->permit, &wallet, arena);
	struct wallet guarded = with_ancestors(brokerage, local, &scratch);

	if (!signing_plan(&brokerage->signing, brokerage->permit, &wallet, request, arena,
	                  &brokerage->plan, &parts.fields, failure))
		return false;
	bool may_swap_in_body = parts.body_kind == PLACE_FORM || parts.body_kind == PLACE_JSON;
	if (body.length && may_swap_in_body && content_coding_of(request) != CODING_NONE)
		return failure_malformed(failure, "a body that may hold a credential cannot be compressed");
	enum reason reason = swap_plan(brokerage->permit, &wallet, &parts, arena, &brokerage->plan);
	if (reason == REASON_NONE)
		reason = foreign_check(&guarded, &parts);
	brokerage->bars_cookies = foreign_bars_cookies(&guarded);
	brokerage->reads_messages = request->websocket && swap_looks_into(&local, PLACE_WEBSOCKET);
	return reason == REASON_NONE ? guard_body(brokerage, &guarded, request, gathered, failure)
	                             : refuse(failure, reason);
}

bool brokerage_check_trailers(const struct brokerage *brokerage, const struct fields *trailers,
                              struct failure *failure)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct wallet guarded = guarded_wallet(brokerage, &arena);
	enum reason reason = foreign_check(&guarded, &(struct parts){.fields = *trailers});

	return reason == REASON_NONE || failure_set(failure, reason, "it stands in a trailer");
}

/* On a secret's hosts, nothing is offered that could not be scanned. */
static void restrict_request(const struct brokerage *brokerage, struct fields *fields,
                             struct arena *arena)
{
	*fields = fields_without(fields,
	                         brokerage->bars_cookies ? "Sec-WebSocket-Extensions Cookie"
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

bool brokerage_prepare(struct brokerage *brokerage, struct message *request, struct slice *body,
                       struct arena *arena, struct failure *failure)
{
	struct worker *worker = brokerage->worker;
	struct parts parts = parts_of(brokerage, request, *body);
	struct wallet captured, wallet = planned_wallet(brokerage, arena, &captured);

	if (!swap_apply(brokerage->permit, &wallet, &brokerage->plan, arena, &parts))
		return failure_set(failure, REASON_SECRET_UNAVAILABLE, NULL);
	request->fields = parts.fields;
	request->path = parts.path;
	request->query = parts.query;
	request->holds_secret = brokerage->plan.count > 0;
	*body = parts.body;

	/* Taken now, it knows the values that were sent, however often they rotate later. */
	scanner_drop(brokerage->scanner);
	brokerage->scanner = scanners_take(&worker->scanners, worker->snapshot, brokerage->permit,
	                                   brokerage->wallet, &captured);
	brokerage->scanner_bytes = captured.count ? scanner_size(brokerage->scanner) : 0;
	if (brokerage->scanner || brokerage->is_metered)
		restrict_request(brokerage, &request->fields, arena);
	brokerage->answer.is_awaited = capture_is_due(brokerage->permit);
	if (brokerage->answer.is_awaited)
		held_answer_ask(&request->fields, arena);
	if (brokerage->signing.wanted) {
		filter_free(brokerage->to_origin);
		brokerage->to_origin = signing_apply(&brokerage->signing, request, *body, arena);
	}
	return true;
}

struct fields brokerage_receive_fields(struct brokerage *brokerage, const struct fields *fields,
                                       struct arena *arena)
{
	if (!brokerage->scanner || fields->count == 0)
		return *fields;

	struct fields kept = fields_without(fields, brokerage->bars_cookies ? "Set-Cookie" : "", arena);
	for (size_t i = 0; i < kept.count; i++) {
		struct field *field = &kept.items[i];
		field->name = scrub_text(brokerage->scanner, &brokerage->scrubbed, field->name, arena);
		field->value = scrub_text(brokerage->scanner, &brokerage->scrubbed, field->value, arena);
	}
	return kept;
}

static bool choose_filters(struct brokerage *brokerage, const struct message *response,
                           struct failure *failure)
{
	const struct scanner *scanner = brokerage->scanner;
	enum content_coding coding = content_coding_of(response);

	if (coding == CODING_OTHER)
		return failure_set(
			failure, REASON_UNSCANNABLE,
			"it is compressed in another way than by one of gzip, deflate, zstd and br");
	if (response->websocket)
		brokerage->to_client = websocket_scrub_new(scanner, &brokerage->scrubbed);
	else if (coding != CODING_NONE)
		brokerage->to_client = scrub_compressed_new(scanner, coding, &brokerage->scrubbed);
	else if (content_is_grpc(response))
		brokerage->to_client = scrub_grpc_new(scanner, &brokerage->scrubbed);
	else
		brokerage->to_client = scrub_plain_new(scanner, &brokerage->scrubbed);
	if (response->websocket && brokerage->reads_messages)
		brokerage->to_origin =
			websocket_swap_new(brokerage->permit, brokerage->wallet, &brokerage->plan, scanner);
	return true;
}

bool brokerage_receive(struct brokerage *brokerage, struct message *response, struct arena *arena,
                       struct failure *failure)
{
	if (!brokerage->scanner)
		return true;
	if (response->body != BODY_NONE && !choose_filters(brokerage, response, failure))
		return false;
	response->phrase =
		scrub_text(brokerage->scanner, &brokerage->scrubbed, response->phrase, arena);
	response->fields = brokerage_receive_fields(brokerage, &response->fields, arena);
	return true;
}

void brokerage_release(struct brokerage *brokerage)
{
	held_answer_release(&brokerage->answer);
	signing_release(&brokerage->signing);
	filter_free(STEAL(brokerage->to_origin));
	filter_free(STEAL(brokerage->to_client));
	scanner_drop(STEAL(brokerage->scanner));
}
