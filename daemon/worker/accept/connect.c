#include "daemon/worker/accept/connect.h"

#include "daemon/wire/http1/http1_write.h"
#include "daemon/worker/accept/protocols.h"

static void write_refusal(struct client *client, struct call_log *log,
                          const struct call_log_facts *facts, const struct failure *failure,
                          const char *connection)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct buffer *out = stream_output(&client->stream);
	struct refusal_answer answer = call_log_refuse(log, facts, failure, &arena);

	http1_write_response(out, &answer.response, false, connection);
	buffer_add(out, answer.body);
}

static void refuse(struct client *client, struct call_log *log, const struct call_log_facts *facts,
                   const struct failure *failure)
{
	write_refusal(client, log, facts, failure, "close");
}

static void accept_tunnel(struct client *client)
{
	buffer_add(stream_output(&client->stream),
	           SLICE("HTTP/1.1 200 Connection established\r\n\r\n"));
}

static const struct tunnel_reply by_connect = {SLICE_INIT("CONNECT"), 200, accept_tunnel, refuse};

void connect_begin(struct client *client, struct http1_text head, struct http1_terms *terms)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct target target = {.method = by_connect.method};
	struct message request = {0};
	struct failure failure;
	struct call_log log;
	struct host host;
	uint16_t port;

	head.arena = &arena;
	if (http1_parse_request(head, &request, terms, &failure)) {
		bool readable = host_parse_authority(request.authority, &host, &port) && port != 0;

		failure = failure_of(REASON_MALFORMED, "a CONNECT needs a valid host and port");
		if (client_identify_by(client, &request, &failure) && readable) {
			protocols_open(client, &by_connect, &host, port);
			return;
		}
		if (readable)
			target.origin = protocols_likely_origin(&host, port);
	}
	call_log_init(&log, client_caller(client));
	if (terms->persistent && failure.reason == REASON_UNKNOWN_SANDBOX)
		write_refusal(client, &log,
		              &(struct call_log_facts){.kind = AUDIT_TUNNEL, .target = &target}, &failure,
		              "keep-alive");
	else
		tunnel_reply_refuse(&by_connect, client, &target, NULL, failure);
}
