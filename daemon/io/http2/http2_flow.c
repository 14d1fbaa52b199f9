#include "daemon/io/http2/http2_flow.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
	ROOM = 32 * 1024,
	WINDOW_MAX = 4 * 1024 * 1024, /* of one flow */
	BUFFER_MAX = 2 * WINDOW_MAX
};

struct fields http2_section_fields(const struct http2_section *section)
{
	struct slice bytes = buffer_slice(&section->list);

	return (struct fields){(void *)bytes.data, bytes.length / sizeof(struct field)};
}

void http2_section_free(struct http2_section *section)
{
	if (!section)
		return;
	list_remove(&section->link);
	arena_release(&section->arena);
	buffer_release(&section->list);
	free(section);
}

static void dispose(struct task *task)
{
	struct http2_flow *flow = CONTAINER_OF(task, struct http2_flow, disposal);

	LIST_EACH (head, struct http2_section, link, &flow->heads)
		http2_section_free(head);
	http2_section_free(flow->trailers);
	http2_section_free(flow->arriving);
	buffer_release(&flow->in);
	buffer_release(&flow->out);
	arena_release(&flow->out_arena);
	free(flow);
}

struct http2_flow *http2_flow_new(struct http2 *session)
{
	struct http2_flow *flow = memory_new(1, session->role->flow_size);

	flow->session = session;
	flow->disposal = (struct task){.run = dispose, .phase = PHASE_FREE};
	flow->in = buffer_growing(BUFFER_MAX);
	flow->out = buffer_growing(BUFFER_MAX);
	flow->window = NGHTTP2_INITIAL_WINDOW_SIZE;
	list_append(&session->flows, &flow->member);
	return flow;
}

void http2_flow_discard(struct http2_flow *flow)
{
	flow->session->spare_window += flow->window - NGHTTP2_INITIAL_WINDOW_SIZE;
	flow->closed = flow->released = true;
	list_remove(&flow->member);
	list_remove(&flow->ready);
	task_schedule(&flow->disposal);
}

static void schedule_owner(struct http2_flow *flow)
{
	task_schedule(flow->session->stream->owner);
}

/* Always schedules the owner: after a session fails, a flow may still be in the ready list. */
void http2_flow_wake(struct http2_flow *flow)
{
	if (flow->released)
		return;
	if (!flow->ready.list)
		list_append(&flow->session->ready, &flow->ready);
	schedule_owner(flow);
}

/* nghttp2 copies the bytes, and puts the names in lower case. */
static nghttp2_nv *pairs_of(const struct fields *fields, bool is_secret)
{
	nghttp2_nv *pairs = memory_resize(NULL, fields->count, sizeof *pairs);

	for (size_t i = 0; i < fields->count; i++) {
		const struct field *field = &fields->items[i];
		bool hidden = is_secret && field->name.data[0] != ':';
		pairs[i] = (nghttp2_nv){(uint8_t *)field->name.data, (uint8_t *)field->value.data,
		                        field->name.length, field->value.length,
		                        hidden ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE};
	}
	return pairs;
}

static ssize_t provide_data(nghttp2_session *engine, int32_t id, uint8_t *room, size_t size,
                            uint32_t *flags, nghttp2_data_source *source, void *unused)
{
	struct http2_flow *flow = source->ptr;
	struct slice data = slice_head(buffer_slice(&flow->out), size);
	bool was_full = !http2_flow_has_room(flow);

	(void)unused;
	if (data.length == 0 && !flow->out_ended)
		return NGHTTP2_ERR_DEFERRED;
	slice_copy(room, data);
	buffer_consume(&flow->out, data.length);
	if (was_full && http2_flow_has_room(flow))
		http2_flow_wake(flow);
	if (buffer_length(&flow->out) == 0)
		buffer_release(&flow->out);
	if (buffer_length(&flow->out) || !flow->out_ended)
		return (ssize_t)data.length;

	*flags |= NGHTTP2_DATA_FLAG_EOF;
	if (flow->out_trailers.count) {
		SCOPED(memory_release) nghttp2_nv *pairs = pairs_of(&flow->out_trailers, false);
		*flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
		if (nghttp2_submit_trailer(engine, id, pairs, flow->out_trailers.count) != 0)
			return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	}
	return (ssize_t)data.length;
}

void http2_send_head(struct http2_flow *flow, const struct fields *fields, bool is_secret,
                     bool has_body)
{
	SCOPED(memory_release) nghttp2_nv *pairs = pairs_of(fields, is_secret);
	nghttp2_data_provider provider = {.source.ptr = flow, .read_callback = provide_data};
	const nghttp2_data_provider *body = has_body ? &provider : NULL;
	struct http2 *session = flow->session;

	if (flow->closed)
		return;
	session->holds_secret |= is_secret;
	flow->out_ended = !has_body;
	if (session->role->is_server) {
		session->failed |=
			nghttp2_submit_response(session->engine, flow->id, pairs, fields->count, body) != 0;
	} else {
		flow->id = nghttp2_submit_request(session->engine, NULL, pairs, fields->count, body, flow);
		session->failed |= flow->id < 0;
	}
	schedule_owner(flow);
}

void http2_send_interim(struct http2_flow *flow, const struct fields *fields)
{
	SCOPED(memory_release) nghttp2_nv *pairs = pairs_of(fields, false);

	if (!flow->closed)
		nghttp2_submit_headers(flow->session->engine, NGHTTP2_FLAG_NONE, flow->id, NULL, pairs,
		                       fields->count, NULL);
	schedule_owner(flow);
}

void http2_send_data(struct http2_flow *flow, struct slice data)
{
	if (flow->closed)
		return;
	buffer_add(&flow->out, data);
	flow->session->failed |= flow->out.overflowed;
	nghttp2_session_resume_data(flow->session->engine, flow->id);
	schedule_owner(flow);
}

void http2_send_end(struct http2_flow *flow, const struct fields *trailers)
{
	struct arena *arena = &flow->out_arena;

	if (flow->out_ended)
		return;
	flow->out_ended = true;
	if (trailers->count)
		flow->out_trailers.items = ARENA_NEW(arena, struct field, trailers->count);
	for (size_t i = 0; i < trailers->count; i++)
		flow->out_trailers.items[flow->out_trailers.count++] =
			(struct field){arena_copy(arena, trailers->items[i].name),
		                   arena_copy(arena, trailers->items[i].value)};
	http2_send_data(flow, SLICE(""));
}

bool http2_flow_has_room(const struct http2_flow *flow)
{
	return flow->closed || buffer_length(&flow->out) < ROOM;
}

/* A window starts small, since a stalled flow buffers all of it. It grows as data is consumed. */
static void grow_window(struct http2_flow *flow)
{
	struct http2 *session = flow->session;
	int32_t growth = 3 * flow->window;

	flow->taken = 0;
	if (flow->window + growth > WINDOW_MAX || growth > session->spare_window ||
	    nghttp2_session_set_local_window_size(session->engine, NGHTTP2_FLAG_NONE, flow->id,
	                                          flow->window + growth) != 0)
		return;
	flow->window += growth;
	session->spare_window -= growth;
}

void http2_flow_take_data(struct http2_flow *flow, size_t count)
{
	buffer_consume(&flow->in, count);
	if (buffer_length(&flow->in) == 0)
		buffer_release(&flow->in);
	if (count == 0 || flow->closed || flow->in_ended)
		return;
	nghttp2_session_consume_stream(flow->session->engine, flow->id, count);
	flow->taken += (int32_t)count;
	if (flow->taken >= flow->window)
		grow_window(flow);
	schedule_owner(flow);
}

void http2_flow_release(struct http2_flow *flow, bool reset)
{
	if (flow->released)
		return;
	flow->released = true;
	list_remove(&flow->ready);
	http2_flow_take_data(flow, buffer_length(&flow->in));
	schedule_owner(flow);
	if (flow->closed || flow->id <= 0)
		http2_flow_discard(flow);
	else if (reset)
		nghttp2_submit_rst_stream(flow->session->engine, NGHTTP2_FLAG_NONE, flow->id,
		                          flow->session->role->is_server ? NGHTTP2_INTERNAL_ERROR
		                                                         : NGHTTP2_CANCEL);
}
