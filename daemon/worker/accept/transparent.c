#include "daemon/worker/accept/transparent.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/io/socket.h"
#include "daemon/wire/http1/http1_head.h"
#include "daemon/wire/tls/client_hello.h"
#include "daemon/worker/accept/protocols.h"
#include "daemon/worker/tunnel/tunnel_setup.h"
#include "policy/net/alias.h"

/* On ports other than 80 and 443, a silent client probably expects the server to speak first. */
#define NON_WEB_SILENCE (3 * SECOND)

struct transparent {
	struct stage stage;
	struct host dialled; /* empty if the client connected to the listener itself */
	uint16_t port;
	bool is_looked_up; /* `dialled` is a name that no tcp:// rule has */
	struct http1_scan scan;
};

static struct transparent *transparent_of(struct client *client)
{
	return (struct transparent *)client->stage;
}

/* Only what the client dialled is known, so the refusal is recorded as tcp://. */
static void refuse(struct client *client, struct failure failure)
{
	const struct transparent *transparent = transparent_of(client);
	struct target target = {.origin = {SCHEME_TCP, transparent->dialled, transparent->port}};
	struct origin_verdict origin_verdict = {.rule = NULL};

	if (failure.reason == REASON_NOT_ALLOWED && target.origin.host.length == 0)
		failure.reason = REASON_MALFORMED;
	else if (failure.reason == REASON_NOT_ALLOWED)
		origin_verdict = policy_decide_origin(client->tenant->sandbox, &target.origin);
	if (origin_verdict.rule)
		failure.reason = REASON_DENIED;
	tunnel_reply_refuse(&silent_tunnel_reply, client, &target, origin_verdict.rule, failure);
}

static bool is_web_port(uint16_t port)
{
	return port == scheme_default_port(SCHEME_HTTPS) || port == scheme_default_port(SCHEME_HTTP);
}

/* Browsers open connections to the gateway that they never use. Those are not recorded. */
static bool is_unused(struct client *client)
{
	const struct transparent *transparent = transparent_of(client);
	const struct address *dialled = &transparent->dialled.address;
	struct endpoint own = socket_own_endpoint(client->stream.fd);
	bool to_gateway = transparent->is_looked_up || address_equal(dialled, &alias_of_gateway) ||
	                  address_equal(dialled, &own.address);

	return buffer_length(&client->stream.in) == 0 &&
	       (transparent->port == 0 || (to_gateway && is_web_port(transparent->port)));
}

static void give_up(struct client *client)
{
	if (is_unused(client))
		client_close(client);
	else
		refuse(client, failure_of(REASON_NOT_ALLOWED, NULL));
}

static bool await_more(struct client *client)
{
	if (stream_fill(&client->stream))
		return true;
	if (client->stream.input != STREAM_OPEN || client->clients->phase == CLIENTS_DRAINING)
		give_up(client);
	return false;
}

static bool read_hello(struct transparent *transparent, struct client *client)
{
	uint16_t port = transparent->port ? transparent->port : scheme_default_port(SCHEME_HTTPS);
	struct host named;
	enum progress progress = client_hello_parse(buffer_slice(&client->stream.in), &named);

	if (progress == PARSE_INCOMPLETE)
		return await_more(client);
	if (progress == PARSE_INVALID || (!named.length && !transparent->dialled.length))
		refuse(client, failure_of(REASON_MALFORMED, NULL));
	else
		protocols_open(client, &silent_tunnel_reply, named.length ? &named : &transparent->dialled,
		               port);
	return true;
}

static bool find_host(struct transparent *transparent, struct slice input, struct origin *origin)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct http1_text text = {slice_head(input, transparent->scan.length), transparent->scan.lines,
	                          &arena};
	struct message request = {0};
	struct http1_terms terms = {0};
	struct failure reported_later;

	(void)!http1_parse_request(text, &request, &terms, &reported_later);
	return host_parse_authority(request.host, &origin->host, &origin->port);
}

/* An invalid request also goes to the HTTP stage, which can explain the error in a response. */
static bool read_head(struct transparent *transparent, struct client *client)
{
	struct slice input = buffer_slice(&client->stream.in);
	struct origin origin = {.scheme = SCHEME_HTTP};
	struct failure failure;
	bool valid = http1_scan(&transparent->scan, HTTP1_REQUEST, input, &failure);

	if (valid && !transparent->scan.done)
		return await_more(client);
	if (!valid && failure.reason == REASON_MALFORMED && transparent->scan.lines == 0) {
		refuse(client, failure_of(REASON_NOT_ALLOWED, NULL));
		return true;
	}
	if (!valid || !find_host(transparent, input, &origin))
		origin.host = transparent->dialled;
	if (transparent->port || origin.port == 0)
		origin.port = transparent->port ? transparent->port : scheme_default_port(SCHEME_HTTP);
	tunnel_setup_inspect(client, &origin);
	return true;
}

static bool advance(struct client *client)
{
	struct slice input = buffer_slice(&client->stream.in);

	if (input.length == 0)
		return await_more(client);
	if (input.data[0] == TLS_HANDSHAKE_RECORD)
		return read_hello(transparent_of(client), client);
	return read_head(transparent_of(client), client);
}

static struct transparent *enter(struct client *client, const struct endpoint *destination)
{
	static const struct stage_kind kind = {.advance = advance, .expire = give_up};
	struct transparent *transparent = NEW(struct transparent);

	transparent->port = destination->port;
	if (destination->port)
		host_from_address(&destination->address, &transparent->dialled);
	client_enter(client, &transparent->stage, &kind);
	return transparent;
}

static void route(struct transparent *transparent, struct client *client)
{
	const struct sandbox *sandbox = client->tenant->sandbox;
	const struct host *name = alias_name(sandbox, &transparent->dialled.address);
	uint16_t port = transparent->port;

	if (port == 0)
		return;
	if (!name) {
		name = lookups_name(&client->tenant->lookups, &transparent->dialled.address);
		transparent->is_looked_up = name != NULL;
	}
	if (name)
		transparent->dialled = *name;
	if (protocols_allow_by_address(client, &transparent->dialled, port))
		protocols_open(client, &silent_tunnel_reply, &transparent->dialled, port);
	else if (!is_web_port(port) && client_timeouts(client)->head > NON_WEB_SILENCE)
		timer_set(&client->timer, NON_WEB_SILENCE);
}

void transparent_start_for(struct client *client, const struct endpoint *destination)
{
	route(enter(client, destination), client);
}

/* In a run, only a forwarded port is redirected from loopback. It stands for the host's port. */
static bool apply_forward(const struct listener *listener, struct endpoint *destination)
{
	const struct sandbox *sandbox = listener->owner;

	if (!sandbox || sandbox != sandbox->policy->private_sandbox ||
	    !address_is_loopback(&destination->address))
		return false;

	const struct setting *forward = settings_forward(&sandbox->settings, destination->port);
	if (forward)
		destination->port = setting_ports(forward).host;
	return forward != NULL;
}

void transparent_start(struct client *client)
{
	struct endpoint destination = socket_original_destination(client->stream.fd);
	bool is_forwarded = apply_forward(client->listener, &destination);
	struct transparent *transparent = enter(client, &destination);
	struct failure failure;

	if (!client_identify(client, NULL, &failure))
		refuse(client, failure);
	else if (is_forwarded)
		protocols_open(client, &silent_tunnel_reply, &transparent->dialled, transparent->port);
	else
		route(transparent, client);
}
