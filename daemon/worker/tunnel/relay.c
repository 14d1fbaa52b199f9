#include "daemon/worker/tunnel/relay.h"

#include "base/memory.h"
#include "daemon/io/splice.h"
#include "daemon/worker/admission/admission.h"
#include "daemon/worker/core/quota.h"
#include "daemon/worker/dial/dial.h"

enum {
	READ_AHEAD_MAX = 16 * 1024
};

struct relay {
	struct stage stage;
	const struct tunnel_reply *tunnel_reply;
	struct target target;
	struct verdict verdict;
	struct admission admission;
	struct call_log log;
	struct dial *dial;
	bool connected;
	struct endpoint endpoint;
	struct stream origin; /* wakes the client's task */
	struct failure cut;   /* why no more may pass */
};

static void refuse(struct relay *relay, struct failure failure)
{
	tunnel_reply_refuse(relay->connected ? &silent_tunnel_reply : relay->tunnel_reply, &relay->log,
	                    &relay->target, relay->verdict.rule, failure);
}

/* Counts `bytes`, and cuts them to what could be paid for. */
static void pay(struct relay *relay, const struct stream *to, struct slice *bytes)
{
	struct audit_outcome *outcome = &relay->log.outcome;
	bool is_outward = to == &relay->origin;

	(void)!admission_pass(&relay->admission, &bytes->length, &relay->cut);
	(void)!quota_take(relay->log.client->tenant, is_outward ? LIMIT_SENT : LIMIT_RECEIVED, bytes,
	                  &relay->cut);
	*(is_outward ? &outcome->sent : &outcome->received) += bytes->length;
}

static bool pass_in_kernel(struct relay *relay, struct stream *from, struct stream *to)
{
	size_t lifted = splice_lift(from, to);
	struct slice unseen = {.length = lifted};

	if (lifted == 0)
		return false;
	pay(relay, to, &unseen);
	splice_deliver(to, unseen.length, lifted);
	return true;
}

/* Moves one read's worth, or passes on the end. True if it did either. */
static bool pass(struct relay *relay, struct stream *from, struct stream *to)
{
	if (relay->cut.reason != REASON_NONE || to->finishing || !stream_has_room(to))
		return false;
	if (pass_in_kernel(relay, from, to))
		return true;

	bool changed = buffer_length(&from->in) || stream_fill(from);
	struct slice bytes = buffer_slice(&from->in);
	if (bytes.length) {
		pay(relay, to, &bytes);
		buffer_add(stream_output(to), bytes);
		buffer_consume(&from->in, bytes.length);
	}
	if (relay->cut.reason == REASON_NONE && from->input == STREAM_ENDED)
		stream_finish(to, false);
	return changed;
}

/* A reset is passed on as one, after all that came before it. */
static bool carry(struct relay *relay, struct client *client)
{
	struct stream *near = &client->stream, *far = &relay->origin;
	bool moved = pass(relay, near, far);

	moved |= pass(relay, far, near);
	stream_rest(far);
	if (moved)
		timer_set(&client->timer, client_timeouts(client)->idle);
	if (relay->cut.reason != REASON_NONE) {
		refuse(relay, relay->cut);
	} else if (near->finished && far->finished) {
		call_log_end(&relay->log, true);
		client_close(client);
	} else if (far->input == STREAM_FAILED || (far->write_failed && near->finishing)) {
		client_finish(client, CLOSE_MODE_RESET);
	} else if ((near->input == STREAM_FAILED || (near->write_failed && far->finishing)) &&
	           stream_await_sent(far)) {
		client_close(client);
	}
	return moved;
}

static bool await_dial(struct relay *relay, struct client *client)
{
	struct dial_result result;

	if (!dial_advance(relay->dial, &result))
		return false;
	dial_free(STEAL(relay->dial));
	relay->endpoint = result.endpoint;
	relay->log.outcome.address = result.endpoint.address;
	if (result.fd < 0) {
		refuse(relay, result.failure);
		return true;
	}
	stream_open(&relay->origin, result.fd, &client->task);
	relay->connected = true;
	relay->log.outcome.unsent = false;
	relay->log.outcome.status = relay->tunnel_reply->status;
	relay->tunnel_reply->accept(client);
	timer_set(&client->timer, client_timeouts(client)->idle);
	return true;
}

/* Reads a little ahead, to learn that the client has left. Raw TCP may speak and close its half. */
static bool await_operator(const struct relay *relay, struct client *client)
{
	struct stream *stream = &client->stream;
	bool has_spoken = relay->target.origin.scheme == SCHEME_TCP && buffer_length(&stream->in);

	if (buffer_length(&stream->in) < READ_AHEAD_MAX && stream_fill(stream))
		return true;
	if (stream->input != STREAM_OPEN && !(stream->input == STREAM_ENDED && has_spoken))
		client_close(client);
	return false;
}

static bool advance(struct client *client)
{
	struct relay *relay = (struct relay *)client->stage;

	if (relay->connected)
		return carry(relay, client);
	if (admission_is_held(&relay->admission))
		return await_operator(relay, client);
	return relay->dial && await_dial(relay, client);
}

static void on_recorded(struct audit_queue_waiter *waiter, bool written)
{
	struct relay *relay = CONTAINER_OF(waiter, struct relay, log.waiter);
	struct client *client = relay->log.client;

	if (!written) {
		refuse(relay, failure_of(REASON_AUDIT_UNAVAILABLE, NULL));
		return;
	}
	timer_set(&client->timer, dial_time(client_timeouts(client)));
	relay->dial = dial_start(client->services->resolver, &relay->verdict.permit, client->tenant,
	                         DIAL_BYTES, &client->task);
}

static void expire(struct client *client)
{
	struct relay *relay = (struct relay *)client->stage;

	refuse(relay,
	       relay->connected ? failure_of(REASON_ORIGIN_TIMEOUT, NULL) : dial_lateness(relay->dial));
}

static void leave(struct client *client)
{
	struct relay *relay = (struct relay *)client->stage;

	call_log_end(&relay->log, false);
	admission_release(&relay->admission);
	dial_free(STEAL(relay->dial));
	stream_close(&relay->origin, !relay->origin.finished);
}

static void record(struct relay *relay)
{
	const struct demand demand = {
		.sent = relay->target.origin.host.length,
		.meter = metered_kind_of(&client_policy(relay->log.client)->metered, &relay->target),
	};
	struct call_log_facts facts = {AUDIT_TUNNEL, &relay->target, relay->verdict.rule, NULL,
	                               relay->verdict.learned ? AUDIT_LEARNED : 0};

	if (!quota_admit(relay->log.client->tenant, &demand, &relay->cut))
		refuse(relay, relay->cut);
	else if (!call_log_begin(&relay->log, &facts, on_recorded))
		refuse(relay, failure_of(REASON_AUDIT_UNAVAILABLE, NULL));
	else
		relay->admission.is_recorded = true;
}

static void proceed(struct admission *admission)
{
	struct relay *relay = CONTAINER_OF(admission, struct relay, admission);
	struct failure failure;
	enum admission_result result = admission_settle(admission, &failure);

	if (result == ADMISSION_REFUSED)
		refuse(relay, failure);
	else if (result == ADMISSION_HELD)
		timer_clear(&relay->log.client->timer);
	else
		record(relay);
}

static void review(struct client *client)
{
	struct relay *relay = (struct relay *)client->stage;

	admission_review(&relay->admission);
	if (admission_is_held(&relay->admission))
		proceed(&relay->admission);
	else if (!verdict_allows(&relay->verdict))
		refuse(relay, failure_of(relay->verdict.reason, NULL));
	else if (relay->connected && !dial_is_permitted(&relay->verdict.permit, &relay->endpoint))
		refuse(relay, failure_of(REASON_PRIVATE_ADDRESS, NULL));
}

void relay_start(struct client *client, const struct tunnel_reply *tunnel_reply,
                 const struct target *target)
{
	static const struct stage_kind kind = {advance, expire, review, leave};
	struct relay *relay = NEW(struct relay);

	relay->tunnel_reply = tunnel_reply;
	relay->target = *target;
	relay->cut.reason = REASON_NONE;
	call_log_init(&relay->log, client);
	client_enter(client, &relay->stage, &kind);
	admission_init(&relay->admission, &relay->log, &relay->target, &relay->verdict, proceed);
	admission_review(&relay->admission);
	proceed(&relay->admission);
}
