#include "daemon/worker/tunnel/tunnel_setup.h"

#include "base/memory.h"
#include "daemon/wire/tls/client_hello.h"
#include "daemon/worker/core/leaves.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/http/client_http1.h"
#include "daemon/worker/http/client_http2.h"
#include "daemon/worker/tunnel/relay.h"

enum {
	UNLISTED_NAMES_A_SECOND = 10
};

struct entrance {
	struct stage stage;
	enum {
		AWAITING_LEAF,
		AWAITING_BYTES,
		SHAKING_HANDS
	} state;
	const struct approach *approach;
	struct entry entry;
	struct target target;
	bool leaves_tls_closed;
	struct leaf_claim leaf;
	struct tls_guest guest;
};

struct origin entrance_likely_origin(const struct host *host, uint16_t port)
{
	struct origin origin = {SCHEME_HTTPS, *host, port};

	if (port == scheme_default_port(SCHEME_HTTP))
		origin.scheme = SCHEME_HTTP;
	if (port_is_raw(port))
		origin.scheme = SCHEME_TCP;
	return origin;
}

static struct outlook outlook_for(const struct client *client, struct origin origin,
                                  enum scheme scheme)
{
	origin.scheme = scheme;
	return policy_outlook(client->tenant->sandbox, &origin);
}

void entrance_inspect(struct client *client, const struct origin *origin)
{
	client->tunnel = NEW(struct tunnel);
	client->tunnel->origin = *origin;
	client->tunnel->listed = policy_outlook(client->tenant->sandbox, origin).reason == REASON_NONE;
	if (client->stream.tls && tls_chose_http2(client->stream.tls))
		client_http2_start(client);
	else
		client_http1_start(client);
}

/* For a client that has been accepted, and can be told nothing more. */
static void fail_handshake(struct entrance *entrance, enum reason reason)
{
	struct entry_facts facts = {
		.kind = AUDIT_TUNNEL,
		.target = &entrance->target,
		.flags = AUDIT_HANDSHAKE_FAILED,
	};

	entry_fail(&entrance->entry, &facts, reason);
	client_finish(entrance->entry.client, FAREWELL_UNSEALED);
}

static void refuse_for_leaf(struct entrance *entrance)
{
	approach_refuse(entrance->approach, &entrance->entry, &entrance->target, NULL,
	                failure_of(REASON_CERTIFICATE_UNAVAILABLE, NULL));
}

static bool await_leaf(struct entrance *entrance, struct client *client)
{
	if (leaf_claim_is_waiting(&entrance->leaf))
		return false;
	if (entrance->leaf.wanted && !entrance->leaf.certificate) {
		refuse_for_leaf(entrance);
	} else {
		entrance->approach->accept(client);
		entrance->state = AWAITING_BYTES;
	}
	return true;
}

/* A name must be in the hello: without one, a shared server would choose where the bytes go. */
static bool check_hello(struct entrance *entrance, struct client *client)
{
	const struct host *host = &entrance->target.origin.host;
	struct host named;
	enum progress progress = client_hello_parse(buffer_slice(&client->stream.in), &named);

	if (progress == PARSE_INCOMPLETE && client->stream.input == STREAM_OPEN)
		return stream_fill(&client->stream);
	if (progress != PARSE_DONE)
		fail_handshake(entrance, REASON_MALFORMED);
	else if (named.length ? !host_equal(&named, host) : !host_is_address(host))
		fail_handshake(entrance, REASON_AUTHORITY_MISMATCH);
	else
		relay_start(client, &silent_approach, &entrance->target);
	return true;
}

static void start_handshake(struct entrance *entrance, struct client *client)
{
	if (!entrance->leaf.certificate) {
		fail_handshake(entrance, REASON_NOT_ALLOWED);
		return;
	}
	entrance->guest =
		(struct tls_guest){client->tenant->name, &entrance->target.origin.host, false};
	SSL *tls = tls_accept(client->worker->tls, entrance->leaf.certificate, &entrance->guest);
	if (tls) {
		stream_start_tls(&client->stream, tls);
		entrance->state = SHAKING_HANDS;
	} else {
		fail_handshake(entrance, REASON_CERTIFICATE_UNAVAILABLE);
	}
}

static bool await_bytes(struct entrance *entrance, struct client *client)
{
	struct slice input = buffer_slice(&client->stream.in);
	struct origin *origin = &entrance->target.origin;

	if (input.length == 0)
		return client_await_bytes(client);
	/* The hello may have come with the request, and the answer must leave in the clear. */
	if (!stream_await_sent(&client->stream))
		return false;
	if (input.data[0] != TLS_HANDSHAKE_RECORD) {
		origin->scheme = SCHEME_HTTP;
		entrance_inspect(client, origin);
	} else if (entrance->leaves_tls_closed) {
		origin->scheme = SCHEME_TLS;
		return check_hello(entrance, client);
	} else {
		origin->scheme = SCHEME_HTTPS;
		start_handshake(entrance, client);
	}
	return true;
}

static bool shake_hands(struct entrance *entrance, struct client *client)
{
	enum stream_handshake state = stream_handshake(&client->stream);

	if (state == HANDSHAKE_DONE)
		entrance_inspect(client, &entrance->target.origin);
	else if (state == HANDSHAKE_FAILED)
		fail_handshake(entrance, entrance->guest.named_another ? REASON_AUTHORITY_MISMATCH
		                                                       : REASON_MALFORMED);
	return state != HANDSHAKE_WAITING;
}

static bool advance(struct client *client)
{
	struct entrance *entrance = (struct entrance *)client->stage;

	switch (entrance->state) {
	case AWAITING_LEAF:
		return await_leaf(entrance, client);
	case AWAITING_BYTES:
		return await_bytes(entrance, client);
	default:
		return shake_hands(entrance, client);
	}
}

static void expire(struct client *client)
{
	struct entrance *entrance = (struct entrance *)client->stage;

	if (entrance->state == AWAITING_LEAF)
		refuse_for_leaf(entrance);
	else if (entrance->state == SHAKING_HANDS || buffer_length(&client->stream.in))
		fail_handshake(entrance, REASON_MALFORMED);
	else
		client_close(client);
}

static void leave(struct client *client)
{
	struct entrance *entrance = (struct entrance *)client->stage;

	leaf_claim_release(&entrance->leaf);
	if (client->stream.tls)
		tls_forget_guest(client->stream.tls);
}

static struct entrance *enter(struct client *client, const struct approach *approach,
                              const struct target *target)
{
	static const struct stage_kind kind = {advance, expire, NULL, leave};
	struct entrance *entrance = NEW(struct entrance);

	entrance->approach = approach;
	entrance->target = *target;
	entry_init(&entrance->entry, client);
	client_enter(client, &entrance->stage, &kind);
	return entrance;
}

/*
 * Clients throw away the body of a refused CONNECT, so one to port 443 is let in, and the request
 * inside is refused. Each new name costs the keeper a leaf, and that is what the rate limits.
 */
static bool may_enter_unlisted(const struct client *client, const struct origin *origin)
{
	return origin->port == scheme_default_port(SCHEME_HTTPS) &&
	       (leaves_know(client->worker->leaves, client->tenant->name, &origin->host) ||
	        rate_admit(&client->tenant->budget->unlisted_names, loop_now(),
	                   UNLISTED_NAMES_A_SECOND));
}

static bool is_listed(const struct client *client, const struct origin *origin, enum scheme scheme)
{
	return outlook_for(client, *origin, scheme).reason == REASON_NONE;
}

void entrance_open(struct client *client, const struct approach *approach, const struct host *host,
                   uint16_t port)
{
	struct target target = {.origin = entrance_likely_origin(host, port),
	                        .method = approach->method};
	struct origin *origin = &target.origin;

	if (is_listed(client, origin, SCHEME_TCP)) {
		origin->scheme = SCHEME_TCP;
		relay_start(client, approach, &target);
	} else if (is_listed(client, origin, SCHEME_TLS)) {
		enter(client, approach, &target)->leaves_tls_closed = true;
	} else if (is_listed(client, origin, SCHEME_HTTPS) || may_enter_unlisted(client, origin)) {
		leaves_claim(client->worker->leaves, client->tenant->name, host, &client->task,
		             &enter(client, approach, &target)->leaf);
	} else if (is_listed(client, origin, SCHEME_HTTP)) {
		enter(client, approach, &target);
	} else {
		struct outlook outlook = outlook_for(client, *origin, origin->scheme);
		struct entry entry;
		entry_init(&entry, client);
		approach_refuse(approach, &entry, &target, outlook.rule, failure_of(outlook.reason, NULL));
	}
}
