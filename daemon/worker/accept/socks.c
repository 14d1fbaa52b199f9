#include "daemon/worker/accept/socks.h"

#include "base/memory.h"
#include "daemon/wire/socks/socks5.h"
#include "daemon/worker/accept/connect.h"
#include "daemon/worker/accept/protocols.h"
#include "daemon/worker/accept/transparent.h"
#include "daemon/worker/http/client_http1.h"
#include "policy/net/alias.h"

struct socks {
	struct stage stage;
	/* Reads the next message. On PARSE_DONE it has replied, and the stage may have changed. */
	enum progress (*read)(struct socks *socks, struct client *client, struct reader *input);
	struct failure identity_failure; /* reported once the client has sent its request */
	bool identified;
};

static void accept_tunnel(struct client *client)
{
	socks5_write_reply(stream_output(&client->stream), REASON_NONE);
}

static void refuse(struct client *client, struct call_log *log, const struct call_log_facts *facts,
                   const struct failure *failure)
{
	call_log_fail(log, facts, failure->reason);
	socks5_write_reply(stream_output(&client->stream), failure->reason);
}

static const struct tunnel_reply by_socks = {SLICE_INIT("CONNECT"), 0, accept_tunnel, refuse};

/* Records the refusal and closes the client. The caller has already queued any reply. */
static void refuse_without_origin(struct client *client, enum reason reason)
{
	static const struct target no_target;
	struct call_log log;

	call_log_init(&log, client_caller(client));
	call_log_fail(&log, &(struct call_log_facts){.kind = AUDIT_TUNNEL, .target = &no_target},
	              reason);
	client_finish(client, CLOSE_MODE_CLEAN);
}

/* A client that resolved the name itself asks for the address that keymoat's DNS gave it. */
static void open_tunnel(struct client *client, const struct socks5_request *request)
{
	const struct address *address = &request->host.address;
	const struct host *name = alias_name(client->tenant->sandbox, address);

	if (address_equal(address, &alias_of_gateway) ||
	    (!name && lookups_name(&client->tenant->lookups, address))) {
		accept_tunnel(client);
		transparent_start_for(client, &(struct endpoint){*address, request->port});
	} else {
		protocols_open(client, &by_socks, name ? name : &request->host, request->port);
	}
}

static enum progress read_request(struct socks *socks, struct client *client, struct reader *input)
{
	struct socks5_request request;
	enum progress progress = socks5_parse_request(input, &request);

	if (progress == PARSE_INVALID)
		socks5_write_reply(stream_output(&client->stream), REASON_MALFORMED);
	if (progress != PARSE_DONE)
		return progress;
	if (!request.is_connect) {
		socks5_write_unsupported(stream_output(&client->stream));
		return PARSE_INVALID;
	}
	if (socks->identified) {
		open_tunnel(client, &request);
	} else {
		struct target target = {protocols_likely_origin(&request.host, request.port),
		                        .method = by_socks.method};
		tunnel_reply_refuse(&by_socks, client, &target, NULL, socks->identity_failure);
	}
	return PARSE_DONE;
}

/* False if the client belongs to no sandbox. */
static bool identify(struct socks *socks, struct client *client, const struct slice *credentials)
{
	socks->read = read_request;
	socks->identified = client_identify(client, credentials, &socks->identity_failure);
	return socks->identified || socks->identity_failure.reason != REASON_UNKNOWN_SANDBOX;
}

static enum progress read_login(struct socks *socks, struct client *client, struct reader *input)
{
	char storage[2 * UINT8_MAX + 1];
	struct buffer joined = buffer_fixed(storage, sizeof storage);
	struct slice user, password;
	enum progress progress = socks5_parse_login(input, &user, &password);

	if (progress != PARSE_DONE)
		return progress;
	buffer_add(&joined, user);
	buffer_add_byte(&joined, ':');
	buffer_add(&joined, password);
	struct slice pair = buffer_slice(&joined);

	/* Java logs in even with no credentials set, as the system's user with an empty password. */
	bool known = identify(socks, client, password.length ? &pair : NULL);
	socks5_write_login(stream_output(&client->stream), known);
	if (!known)
		refuse_without_origin(client, REASON_UNKNOWN_SANDBOX);
	return PARSE_DONE;
}

static enum progress read_greeting(struct socks *socks, struct client *client, struct reader *input)
{
	enum socks5_method method = SOCKS5_NO_METHOD;
	struct slice methods;
	enum progress progress = socks5_parse_greeting(input, &methods);

	if (progress != PARSE_DONE)
		return progress;
	if (slice_has(methods, SOCKS5_PASSWORD)) {
		method = SOCKS5_PASSWORD;
		socks->read = read_login;
	} else if (slice_has(methods, SOCKS5_OPEN) && identify(socks, client, NULL)) {
		method = SOCKS5_OPEN;
	}
	socks5_write_method(stream_output(&client->stream), method);
	if (method == SOCKS5_NO_METHOD)
		refuse_without_origin(client, REASON_UNKNOWN_SANDBOX);
	return PARSE_DONE;
}

static bool advance(struct client *client)
{
	struct socks *socks = (struct socks *)client->stage;
	struct slice bytes = buffer_slice(&client->stream.in);
	struct reader input = reader_of(bytes);

	if (bytes.length && socks->read == read_greeting && bytes.data[0] != SOCKS5_VERSION) {
		client_http1_start(client, connect_begin);
		return true;
	}
	enum progress progress = socks->read(socks, client, &input);
	if (progress == PARSE_INCOMPLETE)
		return client_await_bytes(client);
	if (progress == PARSE_INVALID)
		refuse_without_origin(client, REASON_MALFORMED);
	else
		buffer_consume(&client->stream.in, bytes.length - input.rest.length);
	return true;
}

void socks_or_http_start(struct client *client)
{
	static const struct stage_kind kind = {.advance = advance};
	struct socks *socks = NEW(struct socks);

	socks->read = read_greeting;
	client_enter(client, &socks->stage, &kind);
}
