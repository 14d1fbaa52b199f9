#include "daemon/worker/http/side_http2.h"

#include "daemon/worker/call/call.h"

/* Decompression may make a piece a thousand times larger, and other calls must get their turn. */
enum {
	PIECE_MAX = 32 * 1024
};

void http2_side_body(struct side *side, struct slice data)
{
	struct http2_flow *flow = &http2_side_of(side)->flow;

	flow->out.sensitive |= side->sends_secret;
	http2_send_data(flow, data);
}

void http2_side_end(struct side *side, const struct fields *trailers)
{
	http2_send_end(&http2_side_of(side)->flow, trailers);
}

bool http2_side_has_room(const struct side *side)
{
	return http2_flow_has_room(&http2_side_of(side)->flow);
}

void http2_side_wake(struct side *side)
{
	http2_flow_wake(&http2_side_of(side)->flow);
}

void http2_side_send_head(struct http2_side *own, const struct message *message)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct fields fields = http2_format_head(message, &arena);

	if (message->status && message->status < 200)
		http2_send_interim(&own->flow, &fields);
	else
		http2_send_head(&own->flow, &fields, message->holds_secret, message->body != BODY_NONE);
}

bool http2_side_read_block(const struct http2_side *own, const struct http2_section *section,
                           struct http2_block *block, struct failure *failure)
{
	const struct http2_flow *flow = &own->flow;

	block->fields = http2_section_fields(section);
	block->is_all = flow->in_ended && !flow->has_data && !flow->trailers;
	return !section->too_large ||
	       failure_set(failure, REASON_TOO_LARGE, "a head is too long, or has too many fields");
}

void http2_side_expect_body(struct http2_side *own, const struct message *message)
{
	own->passes_body = true;
	own->is_sized = message->body != BODY_STREAMED;
	own->left = message->body == BODY_SIZED ? message->length : 0;
}

static bool pass_end(struct http2_side *own, struct failure *failure)
{
	struct http2_section *section = own->flow.trailers;
	struct fields trailers = {0};
	struct http2_block block;

	if (own->is_sized && own->left)
		return failure_malformed(failure, "the body is shorter than its Content-Length");
	if (section && !(http2_side_read_block(own, section, &block, failure) &&
	                 http2_parse_trailers(&block, &section->arena, &trailers, failure)))
		return false;
	own->passes_body = false;
	call_pass_end(&own->side, &trailers);
	return true;
}

/* nghttp2 checks the length too, but the framing toward an HTTP/1 peer must not depend on that. */
bool http2_side_pass_body(struct http2_side *own, struct failure *failure)
{
	struct slice data = slice_head(buffer_slice(&own->flow.in), PIECE_MAX);

	if (!own->passes_body || (!data.length && !own->flow.in_ended) || !call_has_room(&own->side))
		return true;
	if (own->is_sized && data.length > own->left)
		return failure_malformed(failure, "the body is longer than its Content-Length");
	own->left -= own->is_sized ? data.length : 0;
	if (data.length)
		call_pass_body(&own->side, data);
	http2_flow_take_data(&own->flow, data.length);
	if (buffer_length(&own->flow.in)) {
		http2_flow_wake(&own->flow);
		return true;
	}
	return !own->flow.in_ended || !own->side.call || pass_end(own, failure);
}
