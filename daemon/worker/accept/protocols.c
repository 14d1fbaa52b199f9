#include "daemon/worker/accept/protocols.h"

#include "daemon/worker/tunnel/tunnel_setup.h"

/* The scheme in each function's `target` is only the guess of protocols_likely_origin(). */
struct protocol_handler {
	enum scheme scheme;
	/* Moves the client to the protocol's first stage. A rule names the origin with this scheme. */
	tunnel_handler *start;
	/* No rule allows the origin with any scheme, and its port suggests this one. */
	tunnel_handler *refuse;
};

/* If rules name one host and port with several schemes, the earlier row wins. */
static const struct protocol_handler handlers[] = {
	{SCHEME_TCP, tunnel_start_tcp, tunnel_refuse},
	{SCHEME_TLS, tunnel_start_tls, tunnel_refuse},
	{SCHEME_HTTPS, tunnel_start_https, tunnel_refuse_https},
	{SCHEME_HTTP, tunnel_start_http, tunnel_refuse},
};
_Static_assert(sizeof handlers / sizeof *handlers == SCHEME_COUNT, "each protocol needs a row");

struct origin protocols_likely_origin(const struct host *host, uint16_t port)
{
	for (enum scheme scheme = 0; port && scheme < SCHEME_COUNT; scheme++)
		if (port == scheme_default_port(scheme))
			return (struct origin){scheme, *host, port};
	return (struct origin){port_is_raw(port) ? SCHEME_TCP : SCHEME_HTTPS, *host, port};
}

static bool is_listed(const struct client *client, enum scheme scheme, const struct host *host,
                      uint16_t port)
{
	struct origin origin = {scheme, *host, port};

	return policy_decide_origin(client->tenant->sandbox, &origin).reason == REASON_NONE;
}

bool protocols_allow_by_address(const struct client *client, const struct host *host, uint16_t port)
{
	for (enum scheme scheme = 0; scheme < SCHEME_COUNT; scheme++)
		if (protocol_of(scheme)->needs_alias && is_listed(client, scheme, host, port))
			return true;
	return false;
}

void protocols_open(struct client *client, const struct tunnel_reply *reply,
                    const struct host *host, uint16_t port)
{
	struct target target = {.origin = protocols_likely_origin(host, port), .method = reply->method};
	const struct protocol_handler *likely = handlers;

	for (size_t i = 0; i < COUNT_OF(handlers); i++) {
		if (is_listed(client, handlers[i].scheme, host, port)) {
			handlers[i].start(client, reply, &target);
			return;
		}
		if (handlers[i].scheme == target.origin.scheme)
			likely = &handlers[i];
	}
	likely->refuse(client, reply, &target);
}
