/*
 * Finds the JSON in Bedrock's streamed answers, as they pass and in constant memory. They are in
 * AWS's event stream encoding: each message has two lengths, a checksum, headers, a payload and
 * another checksum. The checksums are left to the client, so no verdict may rest on this.
 */
#pragma once

#include "base/buffer.h"

enum {
	AWS_EVENTS_HEAD_MAX = 1024, /* for a message's lengths, first checksum and headers together */
	AWS_EVENTS_ROOM_MIN = 3     /* what four base64 digits decode to */
};

/* The zero value is ready. */
struct aws_events {
	enum {
		AWS_EVENTS_HEAD,
		AWS_EVENTS_PLAIN,         /* in a payload that is the JSON itself */
		AWS_EVENTS_BEFORE_KEY,    /* in the payload of a chunk: {"bytes": "BASE64"} */
		AWS_EVENTS_BEFORE_BASE64, /* after that key */
		AWS_EVENTS_BASE64,
		AWS_EVENTS_REST /* in what is left of the message */
	} state;
	char head[AWS_EVENTS_HEAD_MAX], digits[4];
	size_t head_length, digit_count, key_matched;
	uint64_t left; /* bytes left in the message, once its head is read */
};

enum aws_events_result {
	AWS_EVENTS_GOES_ON,
	AWS_EVENTS_MESSAGE_ENDS,
	AWS_EVENTS_INVALID /* do not call again */
};

/*
 * Consumes some of `*input`, which is not empty, and adds the JSON in it to `json`. `json` must be
 * an empty buffer with a limit of at least AWS_EVENTS_ROOM_MIN.
 */
MUST_USE enum aws_events_result aws_events_step(struct aws_events *events, struct slice *input,
                                                struct buffer *json);
