#include "daemon/worker/tunnel/relay.h"

#include "base/memory.h"
#include "daemon/io/splice.h"
#include "daemon/worker/admission/admission.h"
#include "daemon/worker/dial/dial.h"

enum {
	READ_AHEAD_MAX = 16 * 1024
};

struct relay {
	struct stage stage;
	const struct tunnel_reply *tunnel_reply;
	struct client *client;
	struct admission admission;
	struct dial *dial;
	bool connected;
	struct endpoint endpoint;
	struct stream origin; /* wakes the client's task */
	struct failure cut;   /* why a grant or a budget lets no more bytes pass */
};

static void refuse(struct relay *relay, struct failure failure)
{
	struct admission *admission = &relay->admission;
	struct call_log_facts facts = {.target = &admission->target, .rule = admission->verdict.rule};

	tunnel_reply_fail(relay->connected ? &silent_tunnel_reply : relay->tunnel_reply, relay->client,
	                  &admission->log, facts, failure);
}

/* Counts `bytes`, and cuts them to what could be paid for. */
static void pay(struct relay *relay, const struct stream *to, struct slice *bytes)
{
	struct audit_outcome *outcome = &relay->admission.log.outcome;
	bool is_outward = to == &relay->origin;

	(void)!admission_charge(&relay->admission, is_outward ? LIMIT_SENT : LIMIT_RECEIVED, bytes,
	                        &relay->cut);
	*(is_outward ? &outcome->sent : &outcome->received) += bytes->length;
}

static bool pass_in_kernel(struct relay *relay, struct stream *from, struct stream *to)
{
	size_t piped = splice_read(from, to);
	struct slice unseen = {.length = piped};

	if (piped == 0)
		return false;
	pay(relay, to, &unseen);
	splice_write(to, unseen.length, piped);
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
		call_log_end(&relay->admission.log, true);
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
	relay->admission.log.outcome.address = result.endpoint.address;
	if (result.fd < 0) {
		refuse(relay, result.failure);
		return true;
	}
	stream_open(&relay->origin, result.fd, &client->task);
	relay->connected = true;
	relay->admission.log.outcome.unsent = false;
	relay->admission.log.outcome.status = relay->tunnel_reply->status;
	relay->tunnel_reply->accept(client);
	timer_set(&client->timer, client_timeouts(client)->idle);
	return true;
}

/*
 * Reads a little ahead, to notice if the client leaves. A raw TCP client that sends some bytes and
 * closes its half has not left: it waits for an answer.
 */
static bool await_operator(const struct relay *relay, struct client *client)
{
	struct stream *stream = &client->stream;
	bool has_spoken =
		relay->admission.target.origin.scheme == SCHEME_TCP && buffer_length(&stream->in);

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

static struct relay *relay_of(struct admission *admission)
{
	return CONTAINER_OF(admission, struct relay, admission);
}

static void on_held(struct admission *admission)
{
	timer_clear(&relay_of(admission)->client->timer);
}

static void on_allowed(struct admission *admission)
{
	admission_record(admission,
	                 (struct admission_cost){.sent = admission->target.origin.host.length});
}

static void on_refused(struct admission *admission, const struct failure *failure)
{
	refuse(relay_of(admission), *failure);
}

static void on_recorded(struct admission *admission)
{
	struct relay *relay = relay_of(admission);
	struct client *client = relay->client;

	timer_set(&client->timer, dial_timeout(client_timeouts(client)));
	relay->dial = dial_start(client->services->resolver, &relay->admission.verdict.permit,
	                         client->tenant, DIAL_BYTES, &client->task);
}

static void expire(struct client *client)
{
	struct relay *relay = (struct relay *)client->stage;

	refuse(relay, relay->connected ? failure_of(REASON_ORIGIN_TIMEOUT, NULL)
	                               : dial_timeout_failure(relay->dial));
}

static void leave(struct client *client)
{
	struct relay *relay = (struct relay *)client->stage;

	admission_end(&relay->admission, false);
	dial_free(STEAL(relay->dial));
	stream_close(&relay->origin, !relay->origin.finished);
}

static void review(struct client *client)
{
	struct relay *relay = (struct relay *)client->stage;

	admission_decide_again(&relay->admission);
	if (admission_enforce(&relay->admission) && relay->connected &&
	    !dial_is_permitted(&relay->admission.verdict.permit, &relay->endpoint))
		refuse(relay, failure_of(REASON_PRIVATE_ADDRESS, NULL));
}

void relay_start(struct client *client, const struct tunnel_reply *tunnel_reply,
                 const struct target *target)
{
	static const struct stage_kind kind = {advance, expire, review, leave};
	static const struct admission_owner owner = {
		.held = on_held, .allowed = on_allowed, .recorded = on_recorded, .refused = on_refused};
	struct relay *relay = NEW(struct relay);

	relay->tunnel_reply = tunnel_reply;
	relay->client = client;
	relay->cut.reason = REASON_NONE;
	admission_init(&relay->admission, &owner, AUDIT_TUNNEL, client_caller(client),
	               client->services->approval_requests);
	relay->admission.target = *target;
	client_enter(client, &relay->stage, &kind);
	admission_decide(&relay->admission);
	admission_proceed(&relay->admission);
}
