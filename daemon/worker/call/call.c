#include "daemon/worker/call/call.h"

#include "daemon/wire/http/request.h"
#include "daemon/worker/call/call_lookup.h"
#include "daemon/worker/call/call_prepare.h"
#include "daemon/worker/call/call_preview.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/dial/upstream.h"

static bool is_held_up_by_client(const struct call *call)
{
	if (!call->front->kind->has_room(call->front))
		return true;
	return call->state == CALL_SENDING && call->request_state == REQUEST_ARRIVING &&
	       call->back->kind->has_room(call->back) &&
	       (call->admission.log.outcome.sent || !request_expects_continue(&call->request));
}

static void expire(struct timer *timer)
{
	struct call *call = CONTAINER_OF(timer, struct call, timer);
	const struct timeouts *timeouts = client_timeouts(call->client);

	if (call->state == CALL_PREVIEWING) {
		call_preview_end(call);
		return;
	}
	if (!call->back) {
		struct failure failure =
			call->admission.log.open
				? upstream_timeout_failure(&call->connection)
				: failure_of(REASON_MALFORMED, "its body did not come in time");
		call_fail(call, &failure);
		return;
	}
	bool is_idle = call->state == CALL_UPGRADED || is_held_up_by_client(call);
	int64_t left = call->last_progress + (is_idle ? timeouts->idle : timeouts->origin) - loop_now();
	if (left > 0)
		timer_set(timer, left);
	else if (is_idle)
		call_abort(call);
	else
		call_refuse(call, REASON_ORIGIN_TIMEOUT);
}

static void resume(struct task *task)
{
	struct call *call = CONTAINER_OF(task, struct call, resumption);

	if (call->state == CALL_LOOKING_UP && call->packages->needs_lookup) {
		call_new(call->client, lookup_side(call));
		lookup_begin(call);
	} else {
		call_resume(call);
	}
}

static void dispose(struct task *task)
{
	struct arena arena = CONTAINER_OF(task, struct call, disposal)->arena;

	arena_release(&arena);
}

struct call *call_new(struct client *client, struct side *side)
{
	struct arena arena = {0};
	struct call *call = ARENA_NEW(&arena, struct call, 1);

	call->arena = arena;
	call->client = client;
	call->front = side;
	call->kept = buffer_growing(REPLAY_MAX);
	call->queued = buffer_growing(2 * (size_t)HELD_BODY_MAX);
	call->resumption.run = resume;
	call->disposal = (struct task){.run = dispose, .phase = PHASE_FREE};
	admission_init(&call->admission, &call_admission_owner, AUDIT_HTTP, client_caller(client),
	               client->services->approval_requests);
	call->admission.plan = &call->secrets.plan;
	timer_init(&call->timer, expire);
	side->call = call;
	return call;
}

struct arena *call_arena(struct call *call)
{
	return &call->arena;
}

struct message *call_request(struct call *call)
{
	return &call->request;
}
