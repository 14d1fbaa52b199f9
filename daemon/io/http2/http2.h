/*
 * Runs an HTTP/2 session on a stream, as a client or a server. nghttp2's callbacks only collect
 * what arrives. The owner then takes it from each flow, and the peer's window grows only by what
 * the owner took. So flow control works from end to end.
 */
#pragma once

#include "daemon/io/http2/http2_flow.h"

/* Sends the settings. The stream's owner is scheduled whenever http2_advance() has work. */
void http2_open(struct http2 *session, const struct http2_role *role, struct stream *stream);

/* Frees every flow at the end of the turn. After this, only http2_is_over() may be called. */
void http2_close(struct http2 *session);

/* Reads once, calls `attend` for each ready flow, and writes. True if there may be more to read. */
bool http2_advance(struct http2 *session);

/* Whether the session has ended or failed. */
bool http2_is_over(const struct http2 *session);

/* Whether the peer has begun a head and not finished it. */
bool http2_is_in_head(const struct http2 *session);

/* Sends GOAWAY, which tells the peer to open no more flows. */
void http2_retire(struct http2 *session);

/* Sends a PING, to learn whether the peer is still there. */
void http2_ping(struct http2 *session);
