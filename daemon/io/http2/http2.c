#include "daemon/io/http2/http2.h"

#include "base/memory.h"
#include "base/os/clock.h"

enum {
	HEADS_WAITING_MAX = 16,
	CONTINUATIONS_MAX = 64,
	QUEUED_FRAMES_MAX = 4096,
	/* A peer may cause one reset in this time on average, in bursts of up to RESETS_MAX. */
	RESET_MILLISECONDS = 5,
	RESETS_MAX = 1000,
	/* How much all the flows of a session may add to their initial windows. */
	SPARE_WINDOW_OF_CLIENT = 16 * 1024 * 1024,
	SPARE_WINDOW_OF_SERVER = 1024 * 1024,
};

static struct http2_flow *flow_of(nghttp2_session *engine, int32_t id)
{
	return nghttp2_session_get_stream_user_data(engine, id);
}

/* Counts resets from both sides, since a peer can also make us reset its flows (CVE-2025-8671). */
static int count_reset(struct http2 *session)
{
	int64_t now = loop_now();

	session->reset_debt =
		(session->reset_debt > now ? session->reset_debt : now) + RESET_MILLISECONDS;
	if (session->reset_debt - now <= RESETS_MAX * RESET_MILLISECONDS)
		return 0;
	return NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_frame_begun(nghttp2_session *engine, const nghttp2_frame_hd *header, void *context)
{
	struct http2 *session = context;

	session->continuations = header->type == NGHTTP2_CONTINUATION ? session->continuations + 1 : 0;
	session->in_block = (header->type == NGHTTP2_HEADERS || session->continuations) &&
	                    !(header->flags & NGHTTP2_FLAG_END_HEADERS);
	if (session->continuations > CONTINUATIONS_MAX)
		return NGHTTP2_ERR_CALLBACK_FAILURE;
	/*
	 * An origin's resets of our own flows are not counted. It can reset only as many as we open,
	 * and some origins reset every flow that they answer.
	 */
	if (header->type != NGHTTP2_RST_STREAM ||
	    (!session->role->is_server && flow_of(engine, header->stream_id)))
		return 0;
	return count_reset(session);
}

static int on_block_begun(nghttp2_session *engine, const nghttp2_frame *frame, void *context)
{
	struct http2 *session = context;
	struct http2_flow *flow = flow_of(engine, frame->hd.stream_id);

	if (!flow && session->role->is_server && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
		flow = http2_flow_new(session);
		flow->id = frame->hd.stream_id;
		nghttp2_session_set_stream_user_data(engine, flow->id, flow);
	}
	if (!flow || flow->heads.count == HEADS_WAITING_MAX)
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	http2_section_free(flow->arriving);
	flow->arriving = NEW(struct http2_section);
	flow->arriving->list = buffer_growing(session->role->fields_max * sizeof(struct field));
	return 0;
}

/* Also gets the fields that nghttp2 would drop as invalid, so that our own parser refuses them. */
static int on_field(nghttp2_session *engine, const nghttp2_frame *frame, const uint8_t *name,
                    size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                    void *context)
{
	const struct http2_role *role = ((struct http2 *)context)->role;
	struct http2_flow *flow = flow_of(engine, frame->hd.stream_id);
	struct http2_section *section = flow ? flow->arriving : NULL;

	(void)flags;
	if (!section)
		return 0;
	/*
	 * Count the size as in HTTP/1. A small block can decompress to a huge one, so stop at a limit.
	 */
	section->size += name_length + value_length + sizeof ": \r\n" - 1;
	if (section->size > 4 * role->head_max)
		return NGHTTP2_ERR_CALLBACK_FAILURE;
	section->too_large = section->size > role->head_max || section->list.overflowed;
	if (section->too_large)
		return 0;
	struct field field = {arena_copy(&section->arena, slice_make(name, name_length)),
	                      arena_copy(&section->arena, slice_make(value, value_length))};
	buffer_add(&section->list, slice_make(&field, sizeof field));
	section->too_large = section->list.overflowed;
	return 0;
}

static void store_section(struct http2_flow *flow)
{
	struct http2_section *section = STEAL(flow->arriving);
	struct fields fields = http2_section_fields(section);
	const struct field *status = fields_find(&fields, SLICE(":status"));

	if (flow->has_final_head) {
		http2_section_free(flow->trailers);
		flow->trailers = section;
	} else {
		flow->has_final_head = !status || !slice_starts_with(status->value, SLICE("1"));
		list_append(&flow->heads, &section->link);
	}
}

static int on_frame(nghttp2_session *engine, const nghttp2_frame *frame, void *context)
{
	struct http2_flow *flow = flow_of(engine, frame->hd.stream_id);

	((struct http2 *)context)->has_settings |= frame->hd.type == NGHTTP2_SETTINGS;
	if (!flow || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
		return 0;
	flow->session->pinged = false;
	if (frame->hd.type == NGHTTP2_HEADERS && flow->arriving)
		store_section(flow);
	flow->in_ended |= frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
	http2_flow_wake(flow);
	return 0;
}

static int on_invalid_frame(nghttp2_session *engine, const nghttp2_frame *frame, int error,
                            void *context)
{
	struct http2_flow *flow = flow_of(engine, frame->hd.stream_id);

	(void)error;
	if (flow)
		flow->malformed = true;
	return count_reset(context);
}

/* The connection's window is given back at once, so that one stalled flow delays no other. */
static int on_data(nghttp2_session *engine, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t length, void *context)
{
	struct http2_flow *flow = flow_of(engine, id);

	(void)flags;
	(void)context;
	nghttp2_session_consume_connection(engine, length);
	if (!flow || flow->released) {
		nghttp2_session_consume_stream(engine, id, length);
		return 0;
	}
	buffer_add(&flow->in, slice_make(data, length));
	flow->has_data = true;
	http2_flow_wake(flow);
	return flow->in.overflowed ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static void note_closed(struct http2_flow *flow, uint32_t error)
{
	flow->closed = true;
	flow->error = error;
	if (flow->released)
		http2_flow_discard(flow);
	else
		http2_flow_wake(flow);
}

static int on_closed(nghttp2_session *engine, int32_t id, uint32_t error, void *context)
{
	struct http2_flow *flow = flow_of(engine, id);

	(void)context;
	if (flow) {
		nghttp2_session_set_stream_user_data(engine, id, NULL);
		note_closed(flow, error);
	}
	return 0;
}

/*
 * Some errors, such as data beyond the declared length, show only in the frames that nghttp2 sends.
 */
static int before_sending(nghttp2_session *engine, const nghttp2_frame *frame, void *context)
{
	struct http2_flow *flow = flow_of(engine, frame->hd.stream_id);
	struct http2 *session = context;

	if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
		session->failed = true;
	if (frame->hd.type != NGHTTP2_RST_STREAM || !flow || flow->released || flow->malformed)
		return 0;
	flow->malformed = true;
	return count_reset(session);
}

static const nghttp2_session_callbacks *callbacks(void)
{
	static nghttp2_session_callbacks *all;

	if (all)
		return all;
	nghttp2_session_callbacks_new(&all);
	nghttp2_session_callbacks_set_on_begin_frame_callback(memory_require(all), on_frame_begun);
	nghttp2_session_callbacks_set_on_begin_headers_callback(all, on_block_begun);
	nghttp2_session_callbacks_set_on_header_callback(all, on_field);
	nghttp2_session_callbacks_set_on_invalid_header_callback(all, on_field);
	nghttp2_session_callbacks_set_on_frame_recv_callback(all, on_frame);
	nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(all, on_invalid_frame);
	nghttp2_session_callbacks_set_on_data_chunk_recv_callback(all, on_data);
	nghttp2_session_callbacks_set_on_stream_close_callback(all, on_closed);
	nghttp2_session_callbacks_set_before_frame_send_callback(all, before_sending);
	return all;
}

static nghttp2_session *engine_new(struct http2 *session)
{
	nghttp2_session *engine = NULL;
	nghttp2_option *options = NULL;

	nghttp2_option_new(&options);
	nghttp2_option_set_no_auto_window_update(memory_require(options), 1);
	nghttp2_option_set_no_closed_streams(options, 1);
	nghttp2_option_set_max_send_header_block_length(options, 1024 * 1024);
#ifdef HAVE_NGHTTP2_CONTINUATION_LIMIT
	nghttp2_option_set_max_continuations(options, CONTINUATIONS_MAX);
#endif
	if (session->role->is_server)
		nghttp2_session_server_new2(&engine, callbacks(), session, options);
	else
		nghttp2_session_client_new2(&engine, callbacks(), session, options);
	nghttp2_option_del(options);
	return memory_require(engine);
}

void http2_open(struct http2 *session, const struct http2_role *role, struct stream *stream)
{
	const nghttp2_settings_entry settings[] = {
		{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP2_FLOWS_MAX},
		{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
	};

	*session = (struct http2){
		.role = role,
		.stream = stream,
		.heard_at = loop_now(),
		.spare_window = role->is_server ? SPARE_WINDOW_OF_SERVER : SPARE_WINDOW_OF_CLIENT,
	};
	session->engine = engine_new(session);
	session->failed = nghttp2_submit_settings(session->engine, NGHTTP2_FLAG_NONE, settings,
	                                          role->is_server ? 1 : COUNT_OF(settings)) != 0 ||
	                  nghttp2_session_set_local_window_size(session->engine, NGHTTP2_FLAG_NONE, 0,
	                                                        2 * SPARE_WINDOW_OF_CLIENT) != 0;
	task_schedule(stream->owner);
}

void http2_close(struct http2 *session)
{
	nghttp2_session_del(STEAL(session->engine));
	LIST_EACH (flow, struct http2_flow, member, &session->flows)
		http2_flow_discard(flow);
}

static bool receive(struct http2 *session)
{
	struct buffer *in = &session->stream->in;
	bool filled = stream_fill(session->stream);
	struct slice bytes = buffer_slice(in);

	if (bytes.length == 0)
		return filled;
	session->heard_at = loop_now();
	session->awaits_input = false;
	if (nghttp2_session_mem_recv(session->engine, (const uint8_t *)bytes.data, bytes.length) < 0)
		session->failed = true;
	buffer_consume(in, bytes.length);
	return filled;
}

static void transmit(struct http2 *session)
{
	while (!session->failed && stream_has_room(session->stream)) {
		const uint8_t *bytes;
		ssize_t count = nghttp2_session_mem_send(session->engine, &bytes);
		session->failed |= count < 0;
		if (count <= 0)
			break;
		struct buffer *out = stream_output(session->stream);
		out->sensitive |= session->holds_secret;
		buffer_add(out, slice_make(bytes, (size_t)count));
	}
	session->failed |= nghttp2_session_get_outbound_queue_size(session->engine) > QUEUED_FRAMES_MAX;
}

/* The owner's `attend` may close the session. */
static void attend(struct http2 *session)
{
	for (size_t count = session->ready.count; count && session->ready.first; count--) {
		struct http2_flow *flow = LIST_ITEM(session->ready.first, struct http2_flow, ready);
		list_remove(&flow->ready);
		session->role->attend(flow);
	}
}

bool http2_advance(struct http2 *session)
{
	bool filled = !session->failed && receive(session);

	if (!session->failed)
		attend(session);
	if (session->engine)
		transmit(session);
	return filled && !http2_is_over(session);
}

bool http2_is_over(const struct http2 *session)
{
	return !session->engine || session->failed || session->stream->input != STREAM_OPEN ||
	       (!nghttp2_session_want_read(session->engine) &&
	        !nghttp2_session_want_write(session->engine));
}

/* nghttp2 reports when a frame begins, but not when a frame that it ignores has ended. */
bool http2_is_in_head(const struct http2 *session)
{
	const struct http2_flow *newest = LIST_ITEM(session->flows.last, struct http2_flow, member);

	return session->in_block || (newest && newest->arriving && !newest->has_final_head);
}

void http2_retire(struct http2 *session)
{
	nghttp2_submit_goaway(session->engine, NGHTTP2_FLAG_NONE,
	                      nghttp2_session_get_last_proc_stream_id(session->engine),
	                      NGHTTP2_NO_ERROR, NULL, 0);
	task_schedule(session->stream->owner);
}

void http2_ping(struct http2 *session)
{
	session->awaits_input = session->pinged = true;
	session->failed |= nghttp2_submit_ping(session->engine, NGHTTP2_FLAG_NONE, NULL) != 0;
	task_schedule(session->stream->owner);
}
