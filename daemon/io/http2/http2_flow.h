/* What http2.c and http2_flow.c share. */
#pragma once

#include "daemon/io/http2/http2.h"

/* The largest window of a flow, and what all the flows of a session may add to their first ones. */
enum {
	WINDOW_MAX = 4 * 1024 * 1024,
	SPARE_WINDOW_OF_CLIENT = 16 * 1024 * 1024,
	SPARE_WINDOW_OF_SERVER = 1024 * 1024
};

/* Frees it at the end of the turn. nghttp2 must know it no more. */
void http2_flow_discard(struct http2_flow *flow);
