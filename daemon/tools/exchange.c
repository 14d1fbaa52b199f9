#include "daemon/tools/exchange.h"

#include "daemon/io/socket.h"
#include "daemon/tools/protocol.h"
#include "policy/sandboxes/tool.h"

void exchange_open(struct exchange *exchange, const struct exchange_request *request,
                   struct task *task)
{
	const struct endpoint proxy = {{ADDRESS_V4, {127, 0, 0, 1}}, request->proxy_port};
	int fd = socket_connect_tcp(&proxy);

	*exchange = (struct exchange){.body = buffer_growing(HELD_BODY_MAX), .has_ended = fd < 0};
	task_schedule(task);
	if (fd < 0)
		return;
	stream_open(&exchange->stream, fd, task);

	struct buffer *out = stream_output(&exchange->stream);
	buffer_format(out,
	              "%s http://%s" TOOL_HOST_SUFFIX "/ HTTP/1.1\r\nHost: %s" TOOL_HOST_SUFFIX
	              "\r\nConnection: close\r\n",
	              request->message.length ? "POST" : "GET", request->tool, request->tool);
	if (request->message.length)
		buffer_format(out,
		              TOOL_SESSION_FIELD
		              ": %.*s\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n",
		              SLICE_ARGS(request->session), request->message.length);
	buffer_add_text(out, "\r\n");
	buffer_add(out, request->message);
}

/* These two set `*consumed`, and return false if the response is malformed. */
static bool read_head(struct exchange *exchange, struct slice input, size_t *consumed)
{
	struct http1_scan *scan = &exchange->scan;
	struct failure failure;

	if (!http1_scan(scan, HTTP1_RESPONSE, input, &failure))
		return false;
	if (!scan->done)
		return true;

	const struct http1_text text = {arena_copy(&exchange->arena, slice_head(input, scan->length)),
	                                scan->lines, &exchange->arena};
	if (!http1_parse_response(text, SLICE("GET"), &exchange->head, &(struct http1_terms){0},
	                          &failure))
		return false;
	exchange->framing = http1_body_of(&exchange->head);
	*consumed = scan->length;
	return true;
}

static bool read_body(struct exchange *exchange, struct slice input, size_t *consumed)
{
	struct http1_piece piece = {0};
	struct failure failure;

	if (!http1_body_step(&exchange->framing, input, &exchange->arena, &piece, &failure))
		return false;
	buffer_add(&exchange->body, piece.data);
	exchange->has_ended = piece.ended;
	*consumed = piece.consumed;
	return !exchange->body.overflowed;
}

bool exchange_read(struct exchange *exchange)
{
	struct stream *stream = &exchange->stream;
	size_t consumed = 0;

	if (exchange->has_ended)
		return false;
	if (!(exchange->scan.done ? read_body : read_head)(exchange, buffer_slice(&stream->in),
	                                                   &consumed))
		exchange->has_ended = true;
	buffer_consume(&stream->in, consumed);
	if (consumed || exchange->has_ended || stream_fill(stream))
		return true;
	exchange->has_ended = stream->input != STREAM_OPEN;
	return exchange->has_ended;
}

void exchange_close(struct exchange *exchange)
{
	stream_close(&exchange->stream, false);
	buffer_release(&exchange->body);
	arena_release(&exchange->arena);
}
