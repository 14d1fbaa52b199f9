#include "daemon/worker/http/origin_http2.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/worker/call/call.h"
#include "daemon/worker/dial/dial.h"
#include "daemon/worker/http/side_http2.h"

enum {
	READS_AT_ONCE = 8
};

/* A PING is sent with a new call if the connection has been quiet for this long. */
#define QUIET_TIME (2 * SECOND)
#define PING_TIMEOUT (5 * SECOND)

struct connection {
	struct http2 session;
	struct upstream *upstream;
	struct timer ping_timer;
};

static struct upstream *upstream_of(const struct http2_flow *flow)
{
	return CONTAINER_OF(flow->session, struct connection, session)->upstream;
}

static struct http2 *session_of(const struct upstream *upstream)
{
	return &((struct connection *)upstream->state)->session;
}

static void write_head(struct side *side, const struct message *request)
{
	http2_side_send_head(http2_side_of(side), request);
}

static void detach(struct side *side, enum ending ending)
{
	struct http2_flow *flow = &http2_side_of(side)->flow;

	http2_flow_release(flow,
	                   ending != ENDING_WHOLE || !flow->in_ended || buffer_length(&flow->out));
	upstream_take_back(upstream_of(flow), 0);
}

static bool pass_head(struct http2_side *own, struct failure *failure)
{
	SCOPED(http2_section_release)
	struct http2_section *head = LIST_ITEM(own->flow.heads.first, struct http2_section, link);
	struct message response = {0};
	struct http2_block block;

	if (!http2_side_read_block(own, head, &block, failure) ||
	    !http2_parse_response(&block, call_request(own->side.call)->method, &head->arena, &response,
	                          failure))
		return false;
	if (response.status >= 200)
		http2_side_expect_body(own, &response);
	call_pass_head(&own->side, &response);
	return true;
}

/* The flow ended early, and everything that did arrive has been passed on. */
static void fail_cut(struct http2_side *own)
{
	const struct http2_flow *flow = &own->flow;
	struct failure failure = failure_of(REASON_CONNECT_FAILED, "the origin gave no answer");
	struct call *call = own->side.call;

	if (flow->has_final_head || flow->malformed || flow->session->failed)
		failure =
			failure_of(REASON_ORIGIN_MALFORMED, "it is cut short, or breaks a rule of HTTP/2");
	if (failure.reason == REASON_CONNECT_FAILED && flow->closed &&
	    flow->error == NGHTTP2_REFUSED_STREAM)
		call_retry(call, RETRY_UNTOUCHED, &failure);
	else if (failure.reason == REASON_CONNECT_FAILED && !flow->closed && upstream_of(flow)->reused)
		call_retry(call, RETRY_MAYBE_SEEN, &failure);
	else
		call_fail(call, &failure);
}

static void attend(struct http2_flow *flow)
{
	struct http2_side *own = (struct http2_side *)flow;
	struct side *side = &own->side;
	struct failure failure;
	bool valid = true;

	if (http2_flow_has_room(flow))
		call_wake_other(side);
	while (valid && side->call && flow->heads.first && call_has_room(side))
		valid = pass_head(own, &failure);
	if (valid && side->call)
		valid = http2_side_pass_body(own, &failure);
	if (!side->call)
		return;

	bool has_backlog = flow->heads.first || buffer_length(&flow->in) || flow->in_ended;
	failure.reason = REASON_ORIGIN_MALFORMED;
	if (!valid)
		call_fail(side->call, &failure);
	else if (!has_backlog && (flow->closed || http2_is_over(flow->session)))
		fail_cut(own);
}

static bool is_quiet(const struct http2 *session)
{
	return loop_now() - session->heard_at >= QUIET_TIME;
}

/*
 * A gRPC server closes the connection if it gets two PINGs with no response between them. So a
 * connection that would need a second PING takes no more calls.
 */
static bool can_lend(const struct upstream *upstream)
{
	struct http2 *session = session_of(upstream);

	if (http2_is_over(session) || upstream->stream.write_failed ||
	    (session->pinged && !session->awaits_input && is_quiet(session)) ||
	    !nghttp2_session_check_request_allowed(session->engine))
		return false;
	uint32_t most = nghttp2_session_get_remote_settings(session->engine,
	                                                    NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
	return upstream->pooled.lent <
	       size_min(most, upstream->pooled.awaits_limit ? 1 : HTTP2_FLOWS_MAX);
}

/* Reads once more before giving up, in case it was this process that was delayed. */
static void on_ping_deadline(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct connection, ping_timer)->upstream->task);
}

static void check_ping(struct connection *connection)
{
	if (!connection->session.awaits_input) {
		timer_clear(&connection->ping_timer);
	} else if (!timer_is_set(&connection->ping_timer)) {
		connection->upstream->stream.input = STREAM_FAILED;
		connection->upstream->reused = true;
	}
}

/* When the connection ends, each flow still passes on its input, as fast as its client reads. */
static void advance(struct upstream *upstream)
{
	struct http2 *session = session_of(upstream);
	int reads = 0;

	while (http2_advance(session) && ++reads < READS_AT_ONCE)
		;
	check_ping(upstream->state);
	upstream->pooled.awaits_limit = !session->has_settings;
	if (reads == READS_AT_ONCE)
		task_schedule(&upstream->task);
	for (struct link *link = session->flows.first; link && http2_is_over(session);) {
		struct http2_flow *flow = LIST_ITEM(link, struct http2_flow, member);
		link = link->next;
		if (!flow->released)
			attend(flow);
	}
	stream_rest(&upstream->stream);
}

static struct side *lend(struct upstream *upstream)
{
	static const struct side_kind kind = {write_head,          http2_side_body, http2_side_end,
	                                      http2_side_has_room, http2_side_wake, detach};
	struct connection *connection = upstream->state;
	struct http2_side *own = (struct http2_side *)http2_flow_new(&connection->session);

	if (is_quiet(&connection->session) && !connection->session.awaits_input) {
		int64_t half = dial_timeout(&upstream->tenant->snapshot->policy->timeouts) / 2;
		http2_ping(&connection->session);
		timer_set(&connection->ping_timer, half < PING_TIMEOUT ? half : PING_TIMEOUT);
	}
	own->side = (struct side){.kind = &kind, .may_refuse = true};
	return &own->side;
}

static void start(struct upstream *upstream)
{
	static const struct http2_role role = {
		.flow_size = sizeof(struct http2_side),
		.head_max = RESPONSE_HEAD_MAX,
		.fields_max = RESPONSE_FIELDS_MAX + 1,
		.attend = attend,
	};
	struct connection *connection = upstream->state = NEW(struct connection);

	connection->upstream = upstream;
	timer_init(&connection->ping_timer, on_ping_deadline);
	upstream->pooled.multiplexes = upstream->pooled.awaits_limit = true;
	http2_open(&connection->session, &role, &upstream->stream);
}

static void stop(struct upstream *upstream)
{
	struct connection *connection = upstream->state;

	timer_release(&connection->ping_timer);
	http2_close(&connection->session);
}

const struct driver http2_driver = {start, advance, can_lend, lend, stop};
