#include "daemon/worker/tunnel/tunnel_setup.h"

#include "base/memory.h"
#include "daemon/io/stream_tls.h"
#include "daemon/wire/tls/client_hello.h"
#include "daemon/worker/core/leaves.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/http/client_http1.h"
#include "daemon/worker/http/client_http2.h"
#include "daemon/worker/tunnel/relay.h"

enum {
	UNLISTED_NAMES_A_SECOND = 10
};

struct tunnel_setup {
	struct stage stage;
	enum {
		AWAITING_LEAF,
		AWAITING_BYTES,
		SHAKING_HANDS
	} state;
	const struct tunnel_reply *tunnel_reply;
	struct client *client;
	struct call_log log;
	struct target target;
	bool relays_tls; /* a tls:// rule applies, so TLS is not decrypted */
	struct leaf_claim leaf;
	struct tls_scope scope;
};

void tunnel_setup_inspect(struct client *client, const struct origin *origin)
{
	client->tunnel = NEW(struct tunnel);
	client->tunnel->origin = *origin;
	client->tunnel->listed =
		policy_decide_origin(client->tenant->sandbox, origin).reason == REASON_NONE;
	if (client->stream.tls && tls_chose_http2(client->stream.tls))
		client_http2_start(client);
	else
		client_http1_start(client, NULL);
}

/* The client has been told that its tunnel is open, so it can only be closed. */
static void fail_handshake(struct tunnel_setup *setup, enum reason reason)
{
	struct call_log_facts facts = {
		.kind = AUDIT_TUNNEL,
		.target = &setup->target,
		.flags = AUDIT_HANDSHAKE_FAILED,
	};

	call_log_fail(&setup->log, &facts, reason);
	client_finish(setup->client, CLOSE_MODE_UNSEALED);
}

static void refuse_for_leaf(struct tunnel_setup *setup)
{
	tunnel_reply_fail(setup->tunnel_reply, setup->client, &setup->log,
	                  (struct call_log_facts){.target = &setup->target},
	                  failure_of(REASON_CERTIFICATE_UNAVAILABLE, NULL));
}

static bool await_leaf(struct tunnel_setup *setup, struct client *client)
{
	if (leaf_claim_is_waiting(&setup->leaf))
		return false;
	if (setup->leaf.wanted && !setup->leaf.certificate) {
		refuse_for_leaf(setup);
	} else {
		setup->tunnel_reply->accept(client);
		setup->state = AWAITING_BYTES;
	}
	return true;
}

/* The ClientHello must name the host. Otherwise a shared server could route it to another site. */
static bool check_hello(struct tunnel_setup *setup, struct client *client)
{
	const struct host *host = &setup->target.origin.host;
	struct host named;
	enum progress progress = client_hello_parse(buffer_slice(&client->stream.in), &named);

	if (progress == PARSE_INCOMPLETE && client->stream.input == STREAM_OPEN)
		return stream_fill(&client->stream);
	if (progress != PARSE_DONE)
		fail_handshake(setup, REASON_MALFORMED);
	else if (named.length ? !host_equal(&named, host) : !host_is_address(host))
		fail_handshake(setup, REASON_AUTHORITY_MISMATCH);
	else
		relay_start(client, &silent_tunnel_reply, &setup->target);
	return true;
}

static void start_handshake(struct tunnel_setup *setup, struct client *client)
{
	if (!setup->leaf.certificate) {
		fail_handshake(setup, REASON_NOT_ALLOWED);
		return;
	}
	setup->scope = (struct tls_scope){client->tenant->name, &setup->target.origin.host, false};
	SSL *tls = tls_accept(client->services->tls, setup->leaf.certificate, &setup->scope);
	if (tls) {
		stream_start_tls(&client->stream, tls);
		setup->state = SHAKING_HANDS;
	} else {
		fail_handshake(setup, REASON_CERTIFICATE_UNAVAILABLE);
	}
}

static bool await_bytes(struct tunnel_setup *setup, struct client *client)
{
	struct slice input = buffer_slice(&client->stream.in);
	struct origin *origin = &setup->target.origin;

	if (input.length == 0)
		return client_await_bytes(client);
	/* A ClientHello may have come with the CONNECT. Our reply must be sent before TLS starts. */
	if (!stream_await_sent(&client->stream))
		return false;
	if (input.data[0] != TLS_HANDSHAKE_RECORD) {
		origin->scheme = SCHEME_HTTP;
		tunnel_setup_inspect(client, origin);
	} else if (setup->relays_tls) {
		origin->scheme = SCHEME_TLS;
		return check_hello(setup, client);
	} else {
		origin->scheme = SCHEME_HTTPS;
		start_handshake(setup, client);
	}
	return true;
}

static bool shake_hands(struct tunnel_setup *setup, struct client *client)
{
	enum stream_handshake state = stream_handshake(&client->stream);

	if (state == HANDSHAKE_DONE)
		tunnel_setup_inspect(client, &setup->target.origin);
	else if (state == HANDSHAKE_FAILED)
		fail_handshake(setup,
		               setup->scope.named_another ? REASON_AUTHORITY_MISMATCH : REASON_MALFORMED);
	return state != HANDSHAKE_WAITING;
}

static bool advance(struct client *client)
{
	struct tunnel_setup *setup = (struct tunnel_setup *)client->stage;

	switch (setup->state) {
	case AWAITING_LEAF:
		return await_leaf(setup, client);
	case AWAITING_BYTES:
		return await_bytes(setup, client);
	default:
		return shake_hands(setup, client);
	}
}

static void expire(struct client *client)
{
	struct tunnel_setup *setup = (struct tunnel_setup *)client->stage;

	if (setup->state == AWAITING_LEAF)
		refuse_for_leaf(setup);
	else if (setup->state == SHAKING_HANDS || buffer_length(&client->stream.in))
		fail_handshake(setup, REASON_MALFORMED);
	else
		client_close(client);
}

static void leave(struct client *client)
{
	struct tunnel_setup *setup = (struct tunnel_setup *)client->stage;

	leaf_claim_release(&setup->leaf);
	if (client->stream.tls)
		tls_forget_scope(client->stream.tls);
}

static struct tunnel_setup *enter(struct client *client, const struct tunnel_reply *tunnel_reply,
                                  const struct target *target)
{
	static const struct stage_kind kind = {advance, expire, NULL, leave};
	struct tunnel_setup *setup = NEW(struct tunnel_setup);

	setup->tunnel_reply = tunnel_reply;
	setup->client = client;
	setup->target = *target;
	call_log_init(&setup->log, client_caller(client));
	client_enter(client, &setup->stage, &kind);
	return setup;
}

/*
 * Clients discard the body of a refused CONNECT. So a CONNECT to port 443 is accepted, and the
 * request inside is refused with an explanation. The keeper must issue a certificate for each new
 * name, so new names are rate-limited.
 */
static bool may_enter_unlisted(const struct client *client, const struct origin *origin)
{
	return origin->port == scheme_default_port(SCHEME_HTTPS) &&
	       (leaves_know(client->services->leaves, client->tenant->name, &origin->host) ||
	        rate_admit(budget_rate(client->tenant->budget, RATE_UNLISTED_NAMES), loop_now(),
	                   UNLISTED_NAMES_A_SECOND));
}

void tunnel_start_tcp(struct client *client, const struct tunnel_reply *reply,
                      const struct target *target)
{
	struct target raw = *target;

	raw.origin.scheme = SCHEME_TCP;
	relay_start(client, reply, &raw);
}

void tunnel_start_tls(struct client *client, const struct tunnel_reply *reply,
                      const struct target *target)
{
	enter(client, reply, target)->relays_tls = true;
}

void tunnel_start_https(struct client *client, const struct tunnel_reply *reply,
                        const struct target *target)
{
	leaves_claim(client->services->leaves, client->tenant->name, &target->origin.host,
	             &client->task, &enter(client, reply, target)->leaf);
}

void tunnel_start_http(struct client *client, const struct tunnel_reply *reply,
                       const struct target *target)
{
	if (may_enter_unlisted(client, &target->origin))
		tunnel_start_https(client, reply, target);
	else
		enter(client, reply, target);
}

void tunnel_refuse(struct client *client, const struct tunnel_reply *reply,
                   const struct target *target)
{
	struct origin_verdict verdict = policy_decide_origin(client->tenant->sandbox, &target->origin);

	tunnel_reply_refuse(reply, client, target, verdict.rule, failure_of(verdict.reason, NULL));
}

void tunnel_refuse_https(struct client *client, const struct tunnel_reply *reply,
                         const struct target *target)
{
	if (may_enter_unlisted(client, &target->origin))
		tunnel_start_https(client, reply, target);
	else
		tunnel_refuse(client, reply, target);
}
