#include "daemon/worker/call/leaks_flag.h"

#include "daemon/worker/call/call_leaks.h"
#include "daemon/worker/call/call_state.h"

enum {
	LAST_STEPS = 64, /* that a search which is behind may take when its call ends */
	/* The rest of what a sandbox may hold is left for work that refuses a call if it has no room.
	 */
	FLAG_HELD_MAX = HELD_BY_ONE_MAX / 2,
};

static void watch_step(struct body_search *body, struct slice *rest)
{
	enum leak_step step = leak_body_step(&body->reader, rest);

	body->is_done = step == LEAK_UNREADABLE;
	body->is_behind = !body->is_done && step != LEAK_NEEDS_INPUT;
}

static void stop(struct body_search *body)
{
	leak_body_end(&body->reader);
	leak_body_release(&body->reader);
	body->is_done = true;
	body->is_behind = false;
}

/* A decoder can take megabytes. `flag` refuses nothing, so without room the search ends. */
static void settle(struct body_search *body)
{
	struct call *call = body->call;
	size_t before = call->leaks.held;

	call->leaks.held = leak_body_size(&body->reader);
	if (call->leaks.held != before)
		call_count_held(call);
	if (body->is_done || (!body->is_behind && call_is_received(call)) ||
	    (call->leaks.held > before && call->counted_by->held_bytes > FLAG_HELD_MAX)) {
		stop(body);
		call->leaks.held = 0;
		call_count_held(call);
	}
}

static void watch_steps(struct body_search *body, struct slice *rest)
{
	do
		watch_step(body, rest);
	while (body->is_behind && !time_share_must_yield());
	settle(body);
	if (body->is_behind)
		task_schedule(&body->catching_up);
}

static void catch_up(struct task *task)
{
	struct body_search *body = CONTAINER_OF(task, struct body_search, catching_up);
	struct slice rest = buffer_slice(&body->waiting);
	struct side *front = body->call->front;

	watch_steps(body, &rest);
	buffer_consume(&body->waiting, buffer_length(&body->waiting) - rest.length);
	if (body->is_behind)
		return;
	buffer_release(&body->waiting);
	if (front->stalled)
		front->kind->wake(front);
}

void leaks_flag_watch(struct call *call, struct slice data)
{
	if (call->leaks.mode != LEAKS_FLAG || call->leaks.is_concluded)
		return;

	struct body_search *body = call_leaks_body(call);
	body->catching_up.run = catch_up;
	body->catching_up.gate = &call->client->tenant->share.gate;
	if (!body->is_behind && !body->is_done)
		watch_steps(body, &data);
	if (body->is_behind)
		buffer_add(&body->waiting, data);
}

void leaks_flag_note_received(struct call *call)
{
	struct body_search *body = call->leaks.body;

	if (call->leaks.mode == LEAKS_FLAG && body && !body->is_done && !call->leaks.is_concluded)
		settle(body);
}

bool leaks_flag_is_behind(const struct call *call)
{
	return call->leaks.body && call->leaks.body->is_behind;
}

void leaks_flag_end(struct call *call)
{
	struct body_search *body = call->leaks.body;

	if (call->leaks.mode != LEAKS_FLAG || !body || call->leaks.is_concluded)
		return;

	struct slice rest = buffer_slice(&body->waiting);

	for (size_t i = 0; body->is_behind && i < LAST_STEPS; i++)
		watch_step(body, &rest);
	task_cancel(&body->catching_up);
	stop(body);
}
