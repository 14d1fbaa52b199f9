/*
 * Finds the JSON in the bodies of a call to a model: plain, in server-sent events, in AWS's event
 * stream or in WebSocket messages, and compressed or not. It only watches, holds nothing back, and
 * never fails: what it cannot read is estimated from its size.
 */
#pragma once

#include "base/codec/sse.h"
#include "daemon/inspect/usage/aws_events.h"
#include "daemon/inspect/usage/usage.h"
#include "daemon/wire/http/content.h"
#include "daemon/wire/websocket/websocket_frames.h"

/* Set up `usage`, and zero the rest. Call usage_body_release() at the end. */
struct usage_body {
	struct usage usage;
	struct decoder *request_decoder, *answer_decoder;
	size_t request_decoded; /* in bytes */
	bool is_request_unreadable;
	enum {
		ANSWER_UNKNOWN,
		ANSWER_JSON,
		ANSWER_EVENTS,
		ANSWER_AWS_EVENTS,
		ANSWER_UNREADABLE
	} shape;
	struct sse_reader events;
	struct aws_events *aws_events;
	struct frames request_frames, answer_frames;
	bool has_broken_request;
};

void usage_body_begin_request(struct usage_body *body, const struct message *request);

/* Takes the final head of the answer, or a 101. */
void usage_body_begin_answer(struct usage_body *body, const struct message *response);

/*
 * Each reads the next bytes of a body. The first returns false for a WebSocket's control frames
 * alone.
 */
bool usage_body_read_request(struct usage_body *body, struct slice data);
void usage_body_read_answer(struct usage_body *body, struct slice data);

/* Whether the answer must be read with usage_body_step_answer() instead. */
bool usage_body_is_compressed(const struct usage_body *body);

/*
 * Takes bytes of a compressed answer from the front of `*data`, and reads a few KiB of what they
 * decode to. True means that it must be called again, even if no data is left.
 */
MUST_USE bool usage_body_step_answer(struct usage_body *body, struct slice *data);

/*
 * Takes bytes of a request from the front of `*data`, and reads a few KiB of them or of what they
 * decode to. True means that it must be called again, even if no data is left.
 */
MUST_USE bool usage_body_step_request(struct usage_body *body, struct slice *data);

/* Returns the bytes of memory that the decoders use. */
size_t usage_body_held(const struct usage_body *body);

void usage_body_release(struct usage_body *body);
