#include "daemon/worker/call/call_preview.h"

#include "base/os/clock.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_state.h"

/* The client of a stream may send no more until it has an answer, so the wait must be short. */
#define PREVIEW_WAIT (2 * SECOND)

static bool has_enough(const struct call *call)
{
	/* A leak is found only once some text has followed it. */
	size_t margin = call->leaks.mode == LEAKS_REFUSE ? LEAK_HELD_BACK : 0;

	/* Inspectors that stream must themselves be given each byte after what they have read. */
	return call->is_previewed || call->streams || call_is_received(call) ||
	       buffer_length(&call->kept) > APPROVAL_BODY_MAX + margin;
}

/* Under `leaks: refuse`, nobody is shown a secret, or asked about a call that it will stop. */
static bool needs_search(const struct call *call)
{
	return call->leaks.mode == LEAKS_REFUSE && buffer_length(&call->kept) &&
	       !call->leaks.is_searched_for_approval;
}

static void begin(struct call *call)
{
	call->state = CALL_PREVIEWING;
	call->kept.limit = HELD_BODY_MAX;
	timer_set(&call->timer, PREVIEW_WAIT);
	call_send_continue(call);
	if (call->front->stalled)
		call->front->kind->wake(call->front);
}

bool call_preview(struct admission *admission, struct approval_content *content,
                  struct buffer *fields)
{
	struct call *call = CONTAINER_OF(admission, struct call, admission);
	const struct message *request = &call->request;

	if (!has_enough(call)) {
		if (call->state != CALL_PREVIEWING)
			begin(call);
		return false;
	}
	if (needs_search(call)) {
		call_preview_stop(call);
		call->state = CALL_SEARCHING;
		call_resume_later(call);
		return false;
	}

	struct slice body = slice_head(buffer_slice(&call->kept), APPROVAL_BODY_MAX);
	/* An inspector may be done with the last byte, just before the call is told of the end. */
	bool is_whole = request->body == BODY_SIZED
	                    ? body.length == request->length
	                    : call_is_received(call) && body.length == buffer_length(&call->kept);

	for (size_t i = 0; i < request->fields.count; i++)
		approval_content_add_field(fields, request->fields.items[i]);
	*content = (struct approval_content){request->query, buffer_slice(fields), body, !is_whole};
	return true;
}

void call_preview_stop(struct call *call)
{
	if (call->state != CALL_PREVIEWING)
		return;
	call->kept.limit = buffer_length(&call->kept) + REPLAY_MAX;
	call_await_body(call);
}

void call_preview_end(struct call *call)
{
	call->is_previewed = true;
	admission_proceed(&call->admission);
}

void call_preview_add(struct call *call, struct slice data)
{
	struct failure failure;

	buffer_add(&call->kept, data);
	if (!call_may_hold(call, &failure))
		call_fail(call, &failure);
	else if (has_enough(call))
		call_preview_end(call);
}
