/*
 * The flows of an HTTP/2 session, and the state that they share. A flow is what RFC 9113 calls a
 * stream; in keymoat, "stream" means the connection under it. http2.h runs the session.
 */
#pragma once

#include "base/arena.h"
#include "base/fields.h"
#include "daemon/io/stream.h"

#include <nghttp2/nghttp2.h>

enum {
	HTTP2_FLOWS_MAX = 128
};

/* A received header block: a head or trailers. */
struct http2_section {
	struct link link;
	struct arena arena;
	struct buffer list; /* of struct field */
	size_t size;
	bool too_large; /* it exceeded a limit, so some fields are missing */
};

/* One HTTP/2 stream. It is the first member of the owner's structure, which is on the heap. */
struct http2_flow {
	struct http2 *session;
	int32_t id;
	struct link member, ready;
	struct task disposal;

	/* What has arrived. */
	struct list heads;
	struct buffer in;
	struct http2_section *trailers;
	bool in_ended;
	bool closed;    /* `error` has the reason */
	bool malformed; /* nghttp2 found a protocol error, and has reset the flow */
	uint32_t error;

	struct http2_section *arriving;
	bool has_final_head, has_data, released;
	int32_t window, taken; /* the window's size, and the bytes taken since it last grew */
	struct buffer out;
	bool out_ended;
	struct arena out_arena;
	struct fields out_trailers;
};

struct http2_role {
	bool is_server;
	size_t flow_size; /* of the owner's structure */
	size_t head_max, fields_max;
	/* Called when input has arrived, when there is room to send, or after http2_flow_wake(). */
	void (*attend)(struct http2_flow *flow);
};

struct http2 {
	const struct http2_role *role;
	nghttp2_session *engine;
	struct stream *stream;
	struct list flows, ready;
	bool failed;       /* the peer broke the protocol or a limit */
	bool has_settings; /* the peer's SETTINGS have arrived */
	int64_t heard_at;  /* the steady time of the last read, or of the start */
	bool awaits_input; /* nothing has been read since a PING */
	bool pinged;       /* no flow has had a head or data since a PING */

	bool in_block; /* the last frame promised a CONTINUATION */
	bool holds_secret;
	int32_t spare_window;
	unsigned continuations;
	int64_t reset_debt; /* the steady time at which past resets stop counting */
};

/* Makes a flow. In a client's session, http2_send_head() then opens it. */
MUST_USE struct http2_flow *http2_flow_new(struct http2 *session);

/* These copy their arguments. With `is_secret`, no field enters a compression table. */
void http2_send_head(struct http2_flow *flow, const struct fields *fields, bool is_secret,
                     bool has_body);
void http2_send_interim(struct http2_flow *flow, const struct fields *fields);
void http2_send_data(struct http2_flow *flow, struct slice data);
void http2_send_end(struct http2_flow *flow, const struct fields *trailers);
bool http2_flow_has_room(const struct http2_flow *flow);

/* Consumes bytes from `in`, and lets the peer send as many more. */
void http2_flow_take_data(struct http2_flow *flow, size_t count);

void http2_flow_wake(struct http2_flow *flow);

/*
 * The owner has finished with the flow. Queued output is still sent, unless `reset` is set, and
 * further input is discarded. The flow's memory lasts at least until the end of the turn.
 */
void http2_flow_release(struct http2_flow *flow, bool reset);

/* For the session: frees the flow at the end of the turn. nghttp2 must no longer refer to it. */
void http2_flow_discard(struct http2_flow *flow);

struct fields http2_section_fields(const struct http2_section *section);
void http2_section_free(struct http2_section *section);
DEFINE_RELEASE(http2_section_release, struct http2_section, http2_section_free)
