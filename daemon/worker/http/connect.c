#include "daemon/worker/http/connect.h"

#include "daemon/wire/http1/http1_write.h"
#include "daemon/worker/tunnel/tunnel_setup.h"

static void write_refusal(struct entry *entry, const struct entry_facts *facts,
                          const struct failure *failure, const char *connection)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct buffer *out = stream_output(&entry->client->stream);
	struct refusal_answer answer = entry_refuse(entry, facts, failure, &arena);

	http1_write_response(out, &answer.response, false, connection);
	buffer_add(out, answer.body);
}

static void refuse(struct entry *entry, const struct entry_facts *facts,
                   const struct failure *failure)
{
	write_refusal(entry, facts, failure, "close");
}

static void accept_tunnel(struct client *client)
{
	buffer_add(stream_output(&client->stream),
	           SLICE("HTTP/1.1 200 Connection established\r\n\r\n"));
}

static const struct approach by_connect = {SLICE_INIT("CONNECT"), 200, accept_tunnel, refuse};

void connect_begin(struct client *client, const struct message *request, bool persistent)
{
	struct failure failure = failure_of(REASON_MALFORMED, "a CONNECT needs a valid host and port");
	struct target target = {.method = by_connect.method};
	struct entry entry;
	struct host host;
	uint16_t port;
	bool readable = host_parse_authority(request->authority, &host, &port) && port != 0;

	if (client_identify_by(client, request, &failure) && readable) {
		entrance_open(client, &by_connect, &host, port);
		return;
	}
	if (readable)
		target.origin = entrance_likely_origin(&host, port);
	entry_init(&entry, client);
	if (persistent && failure.reason == REASON_UNKNOWN_SANDBOX)
		write_refusal(&entry, &(struct entry_facts){.kind = AUDIT_TUNNEL, .target = &target},
		              &failure, "keep-alive");
	else
		approach_refuse(&by_connect, &entry, &target, NULL, failure);
}

void connect_refuse(struct client *client, const struct failure *failure)
{
	struct entry entry;

	entry_init(&entry, client);
	approach_refuse(&by_connect, &entry, &(struct target){.method = by_connect.method}, NULL,
	                *failure);
}
