/*
 * An HTTP/2 session on a stream, for either role. nghttp2's callbacks only gather what arrives.
 * The owner takes it afterwards, flow by flow, and the peer is given room only for what was taken:
 * that ties flow control from end to end.
 */
#pragma once

#include "base/arena.h"
#include "base/fields.h"
#include "daemon/io/stream.h"

#include <nghttp2/nghttp2.h>

enum {
	HTTP2_FLOWS_MAX = 128
};

/* A header block as it came. */
struct http2_section {
	struct link link;
	struct arena arena;
	struct buffer list; /* of struct field */
	size_t size;
	bool too_large; /* so fields are missing */
};

/* One of HTTP/2's streams. It starts a larger structure of the owner's, which is on the heap. */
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
	bool closed;    /* with `error` */
	bool malformed; /* nghttp2 found it so, and has reset it */
	uint32_t error;

	struct http2_section *arriving;
	bool has_final_head, has_data, released;
	int32_t window, taken; /* its present size, and the bytes taken since it last grew */
	struct buffer out;
	bool out_ended;
	struct arena out_arena;
	struct fields out_trailers;
};

struct http2_role {
	bool is_server;
	size_t flow_size; /* of the owner's structure */
	size_t head_max, fields_max;
	/* Something has arrived, or there is room to send again, or http2_flow_wake() was called. */
	void (*attend)(struct http2_flow *flow);
};

struct http2 {
	const struct http2_role *role;
	nghttp2_session *engine;
	struct stream *stream;
	struct list flows, ready;
	bool failed;       /* the peer broke the protocol or a cap */
	bool has_settings; /* the peer's */
	int64_t heard_at;  /* the steady time of the last read, or of the start */
	bool awaits_sign;  /* nothing has been read since a PING */
	bool pinged;       /* no flow has had a head or data since a PING */

	bool in_block; /* the last frame promised a CONTINUATION */
	bool holds_secret;
	int32_t spare_window;
	unsigned continuations;
	int64_t reset_debt; /* the steady time by which past resets are forgiven */
};

/* Sends the settings. The stream's owner is scheduled whenever http2_advance() has work. */
void http2_open(struct http2 *session, const struct http2_role *role, struct stream *stream);

/*
 * Frees every flow at the end of the turn. Of the session's functions, only http2_is_over() is
 * left.
 */
void http2_close(struct http2 *session);

/* Reads once, attends to the flows, and writes. True if there may be more to read. */
bool http2_advance(struct http2 *session);

/* Whether nothing more can be said on it. */
bool http2_is_over(const struct http2 *session);

/* Whether the peer has begun a head and not finished it. */
bool http2_is_in_head(const struct http2 *session);

/* Tells the peer to open no more flows. */
void http2_retire(struct http2 *session);

/* Asks the peer for a sign of life. */
void http2_ping(struct http2 *session);

/* As a client: a flow that http2_send_head() will open. */
MUST_USE struct http2_flow *http2_flow_new(struct http2 *session);

/* These copy what they are given. With `is_secret`, no compression table keeps a field. */
void http2_send_head(struct http2_flow *flow, const struct fields *fields, bool is_secret,
                     bool has_body);
void http2_send_interim(struct http2_flow *flow, const struct fields *fields);
void http2_send_data(struct http2_flow *flow, struct slice data);
void http2_send_end(struct http2_flow *flow, const struct fields *trailers);
bool http2_flow_has_room(const struct http2_flow *flow);

/* Drops bytes from the front of `in`, and gives the peer room for as many again. */
void http2_flow_take_data(struct http2_flow *flow, size_t count);

void http2_flow_wake(struct http2_flow *flow);

/*
 * The owner is done with it. What is queued is still sent unless `reset`, and what still arrives
 * is thrown away. Its memory lasts at least until the end of the turn.
 */
void http2_flow_release(struct http2_flow *flow, bool reset);

struct fields http2_section_fields(const struct http2_section *section);
void http2_section_free(struct http2_section *section);
DEFINE_RELEASE(http2_section_release, struct http2_section, http2_section_free)
