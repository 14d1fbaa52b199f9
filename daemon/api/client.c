#include "daemon/api/client.h"

#include "daemon/wire/http1/http1_head.h"
#include "daemon/wire/http1/http1_write.h"

void control_client_write(struct buffer *out, struct slice method, struct slice path,
                          struct slice body)
{
	struct message head = {
		.method = method,
		.path = path,
		.host = SLICE("keymoat"),
		.body = body.length ? BODY_SIZED : BODY_NONE,
		.has_length = body.length > 0,
		.length = body.length,
	};

	http1_write_request(out, &head, &(struct http1_route){0});
	buffer_add(out, body);
}

struct control_reply control_client_parse(struct slice bytes)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct http1_scan scan = {0};
	struct http1_terms terms = {0};
	struct message head = {0};
	struct failure failure;

	if (!http1_scan(&scan, HTTP1_RESPONSE, bytes, &failure) || !scan.done)
		return (struct control_reply){0};

	struct http1_text text = {slice_head(bytes, scan.length), scan.lines, &arena};
	struct slice body = slice_skip(bytes, scan.length);
	bool is_whole = http1_parse_response(text, SLICE("GET"), &head, &terms, &failure) &&
	                head.length == body.length;
	return (struct control_reply){is_whole ? head.status : 0, body};
}
