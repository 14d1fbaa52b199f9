#include "daemon/worker/http/client_http2.h"

#include "base/memory.h"
#include "daemon/worker/admission/call_log.h"
#include "daemon/worker/call/call.h"
#include "daemon/worker/http/side_http2.h"

struct front {
	struct stage stage;
	struct client *client;
	struct http2 session;
	size_t calls;
	bool has_served, has_new_call; /* a call has begun: ever, and since the timer was set */
	bool retired;
	enum {
		WAITS_FOR_HEAD,
		WAITS_FOR_NOTHING,
		WAITS_IDLE
	} waits;
};

static struct front *front_of(const struct http2_flow *flow)
{
	return CONTAINER_OF(flow->session, struct front, session);
}

static void write_head(struct side *side, const struct message *response)
{
	http2_side_send_head(http2_side_of(side), response);
}

/* HTTP/2 cannot signal an uncertain end. Most such responses are complete, so end it cleanly. */
static void detach(struct side *side, enum ending ending)
{
	struct http2_flow *flow = &http2_side_of(side)->flow;

	front_of(flow)->calls--;
	if (ending == ENDING_UNPROVEN)
		http2_send_end(flow, &(struct fields){0});
	http2_flow_release(flow, ending == ENDING_BROKEN);
}

static struct call *open_call(struct http2_side *own)
{
	static const struct side_kind kind = {write_head,          http2_side_body, http2_side_end,
	                                      http2_side_has_room, http2_side_wake, detach};
	struct front *front = front_of(&own->flow);

	front->calls++;
	front->has_served = front->has_new_call = true;
	own->side.kind = &kind;
	return call_new(front->client, &own->side);
}

/* The request points into the header section, which the flow keeps until after the call ends. */
static void begin_call(struct http2_side *own)
{
	const struct http2_section *head = LIST_ITEM(own->flow.heads.first, struct http2_section, link);
	struct call *call = open_call(own);
	struct message *request = call_request(call);
	struct http2_block block;
	struct failure failure;

	if (!http2_side_read_block(own, head, &block, &failure) ||
	    !http2_parse_request(&block, call_arena(call), request, &failure)) {
		call_fail(call, &failure);
		return;
	}
	if (request->body != BODY_NONE)
		http2_side_expect_body(own, request);
	call_begin(call);
}

static void attend(struct http2_flow *flow)
{
	struct failure failure = failure_of(REASON_MALFORMED, "it breaks a rule of HTTP/2");
	struct http2_side *own = (struct http2_side *)flow;
	struct side *side = &own->side;

	if (flow->malformed)
		call_fail(side->call ? side->call : open_call(own), &failure);
	else if (flow->closed && side->call)
		call_abort(side->call);
	else if (flow->closed)
		http2_flow_release(flow, false);
	else if (!side->call && flow->heads.first)
		begin_call(own);

	if (side->call && http2_flow_has_room(flow))
		call_wake_other(side);
	if (side->call && !http2_side_pass_body(own, &failure))
		call_fail(side->call, &failure);
}

/* Each call has a deadline of its own, so the connection needs one only when it has none. */
static void set_deadline(struct front *front)
{
	const struct timeouts *timeouts = client_timeouts(front->client);
	struct timer *timer = &front->client->timer;
	unsigned before = front->waits;

	if (http2_is_in_head(&front->session) || !front->has_served)
		front->waits = WAITS_FOR_HEAD;
	else
		front->waits = front->calls ? WAITS_FOR_NOTHING : WAITS_IDLE;
	if (front->waits == WAITS_FOR_NOTHING)
		timer_clear(timer);
	else if (front->waits != before || front->has_new_call)
		timer_set(timer, front->waits == WAITS_IDLE ? timeouts->idle : timeouts->head);
	front->has_new_call = false;
}

/* The client broke the protocol or a limit of the whole connection, not of a single call. */
static void cut_off(struct client *client)
{
	struct target target = {.origin = client->tunnel->origin};
	struct call_log log;

	call_log_init(&log, client_caller(client));
	call_log_fail(&log, &(struct call_log_facts){.kind = AUDIT_TUNNEL, .target = &target},
	              REASON_MALFORMED);
	client_finish(client, CLOSE_MODE_RESET);
}

static bool advance(struct client *client)
{
	struct front *front = (struct front *)client->stage;

	if (client->clients->phase == CLIENTS_DRAINING && !front->retired) {
		front->retired = true;
		http2_retire(&front->session);
	}
	bool more = http2_advance(&front->session);
	if (front->session.failed) {
		cut_off(client);
	} else if (client->stream.write_failed) {
		client_close(client);
	} else if (http2_is_over(&front->session)) {
		client_finish(client, CLOSE_MODE_CLEAN);
	} else {
		set_deadline(front);
	}
	return more;
}

static void expire(struct client *client)
{
	struct front *front = (struct front *)client->stage;

	if (front->waits == WAITS_IDLE) {
		http2_retire(&front->session);
		http2_advance(&front->session);
	}
	client_finish(client, CLOSE_MODE_CLEAN);
}

static void each_call(struct client *client, void (*visit)(struct call *call))
{
	struct front *front = (struct front *)client->stage;

	LIST_EACH (flow, struct http2_flow, member, &front->session.flows)
		if (((struct http2_side *)flow)->side.call)
			visit(((struct http2_side *)flow)->side.call);
}

static void review(struct client *client)
{
	each_call(client, call_review);
}

static void leave(struct client *client)
{
	each_call(client, call_abort);
	http2_close(&((struct front *)client->stage)->session);
}

void client_http2_start(struct client *client)
{
	static const struct stage_kind kind = {advance, expire, review, leave};
	static const struct http2_role role = {
		.is_server = true,
		.flow_size = sizeof(struct http2_side),
		.head_max = REQUEST_HEAD_MAX,
		.fields_max = 5 * REQUEST_FIELDS_MAX, /* each cookie may be one, until they are joined */
		.attend = attend,
	};
	struct front *front = NEW(struct front);

	front->client = client;
	client_enter(client, &front->stage, &kind);
	http2_open(&front->session, &role, &client->stream);
}
