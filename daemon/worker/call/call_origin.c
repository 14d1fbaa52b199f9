#include "daemon/worker/call/call_origin.h"

#include "daemon/wire/http/request.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/call_packages.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/dial/dial.h"

enum {
	PIECE_MAX = 32 * 1024,
	RETRIES_MAX = 4,
};

static void skip_unsent(struct call *call, size_t count)
{
	call->unsent = slice_skip(call->unsent, count);
	while (call->unsent.length == 0 && call->swapped && call->pieces_taken < call->swapped->count)
		call->unsent = call->swapped->pieces[call->pieces_taken++];
}

void call_send_queued(struct call *call, const struct fields *trailers)
{
	const struct filter_chain *chain = &call->filters.to_origin;
	struct side *back = call->back;

	back->sends_secret = call->queued.sensitive;
	while (call_has_queued(call) && back->kind->has_room(back)) {
		bool is_kept = call->unsent.length > 0;
		struct slice piece =
			slice_head(is_kept ? call->unsent : buffer_slice(&call->queued), PIECE_MAX);
		back->kind->body(back, piece);
		if (is_kept)
			skip_unsent(call, piece.length);
		else
			buffer_consume(&call->queued, piece.length);
		call_note_progress(call);
	}
	if (call_has_queued(call))
		return;
	buffer_release(&call->queued);
	if (call->request_state == REQUEST_RECEIVED && (!chain->first || chain->has_ended) &&
	    !filter_chain_is_paused(chain)) {
		call->request_state = REQUEST_SENT;
		back->kind->end(back, trailers);
	}
}

/* A held body is sent with its new length, and without waiting for a "100 Continue". */
static void frame_held_body(struct message *request, size_t length, struct arena *arena)
{
	request->fields = fields_without(&request->fields, "Expect Trailer", arena);
	request->body = length ? BODY_SIZED : BODY_NONE;
	request->has_length = true;
	request->length = length;
}

/* Makes `kept`, or the pieces that replace it, the next bytes to send. Returns their length. */
static size_t queue_kept(struct call *call, const struct swapped_body *swapped)
{
	size_t length = 0;

	call->swapped = NULL;
	call->unsent = buffer_slice(&call->kept);
	if (swapped->count == 0)
		return call->unsent.length;
	call->arena.sensitive = true;
	call->swapped = ARENA_NEW(&call->arena, struct swapped_body, 1);
	*call->swapped = *swapped;
	for (size_t i = 0; i < swapped->count; i++) {
		if (i % 2)
			call->swapped->pieces[i] = arena_copy(&call->arena, swapped->pieces[i]);
		length += swapped->pieces[i].length;
	}
	call->pieces_taken = 0;
	skip_unsent(call, call->unsent.length);
	return length;
}

/* Also queues the body so far. */
static bool send_head(struct call *call, struct failure *failure)
{
	SCOPED(arena_release) struct arena arena = {0};
	char storage[sizeof(struct host) + sizeof "[]:65535"];
	struct buffer host = buffer_fixed(storage, sizeof storage);
	struct message request = call->request;
	bool is_held = call->secrets.holds_body;
	struct slice body = is_held ? buffer_slice(&call->kept) : SLICE("");
	struct swapped_body swapped = {0};

	request_format_host(&host, &request, &call->admission.target.origin);
	request.host = buffer_slice(&host);
	inspect_prepare(call, &request, &arena);
	packages_prepare(call, &request, &arena);
	if (!call_secrets_prepare(&call->secrets, &request, body, &swapped, &arena, failure) ||
	    (call->secrets.scanner_bytes && !call_may_hold(call, failure)))
		return false;

	size_t length = queue_kept(call, &swapped);
	if (is_held)
		frame_held_body(&request, length, &arena);
	call->back->kind->head(call->back, &request);
	call->state = CALL_SENDING;
	if (call->metering)
		metering_note_sent(call->metering);
	call->admission.log.outcome.unsent = false;
	if (call->request_state == REQUEST_SENT)
		call->request_state = REQUEST_RECEIVED; /* this is a retry */
	buffer_release(&call->queued);
	call->queued.sensitive = is_held && request.holds_secret;
	return true;
}

static void on_connection(struct pool_request *connection, struct side *side,
                          const struct failure *failure)
{
	struct call *call = CONTAINER_OF(connection, struct call, connection);
	struct failure unsendable;

	call->admission.log.outcome.address = connection->endpoint.address;
	if (!side) {
		call_fail(call, failure);
		return;
	}
	call->back = side;
	side->call = call;
	if (!send_head(call, &unsendable)) {
		call_fail(call, &unsendable);
		return;
	}
	call_note_progress(call);
	call_send_queued(call, &(struct fields){0});
	if (!call_is_received(call))
		call->front->kind->wake(call->front);
	else if (call->filters.to_origin.first)
		call_resume_later(call); /* the filters have not been given the end yet */
}

static void acquire_connection(struct call *call, bool fresh)
{
	call->state = CALL_CONNECTING;
	timer_set(&call->timer, dial_timeout(client_timeouts(call->client)));
	call->connection = (struct pool_request){
		.pool = &call->client->tenant->pool,
		.permit = &call->admission.verdict.permit,
		.fresh = fresh,
		.upgrades = call->request.websocket,
		.repeatable = request_is_repeatable(&call->request, &call->admission.target),
		.done = on_connection,
	};
	pool_acquire(&call->connection);
}

void call_retry(struct call *call, enum retry kind, const struct failure *otherwise)
{
	bool can_replay = !call->kept.overflowed && !call->filters.to_origin.first;
	bool is_safe = kind == RETRY_UNTOUCHED ? can_replay : call->connection.repeatable;

	if (!is_safe || call->state != CALL_SENDING || call->retries++ == RETRIES_MAX) {
		call_fail(call, otherwise);
		return;
	}
	call_detach(&call->back, ENDING_BROKEN);
	acquire_connection(call, kind == RETRY_MAYBE_SEEN);
}

static void on_signing_key(struct key_claim *claim, const struct sigv4_key *key)
{
	struct call *call = CONTAINER_OF(claim, struct call, secrets.signing.claim);

	if (signing_take_key(&call->secrets.signing, &call->secrets.tenant->secret_set, key))
		acquire_connection(call, false);
	else
		call_refuse(call, REASON_SECRET_UNAVAILABLE);
}

void call_connect(struct call *call)
{
	struct signing *signing = &call->secrets.signing;

	if (!signing->wanted) {
		acquire_connection(call, false);
		return;
	}
	call->state = CALL_AWAITING_KEY;
	signing->claim.done = on_signing_key;
	signing_keys_claim(call->client->services->signing_keys, call->client->tenant->name,
	                   &call->admission.target.origin.host, &signing->scope, &signing->claim);
}
