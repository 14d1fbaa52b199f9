/* Gathers the frames that a client sends into messages. Control frames are forwarded at once. */
#pragma once

#include "daemon/wire/websocket/websocket_frames.h"
#include "policy/decide/reason.h"

struct messages {
	bool holds_binary; /* if false, binary messages are forwarded as they arrive */
	struct frames frames;
	bool in_message, is_held;
	struct buffer raw, text; /* the message so far: as raw frames, and as unmasked payload */
};

/*
 * Handles a whole message: adds the bytes to forward to `out`, or returns a reason to end the call.
 */
typedef enum reason message_handler(struct messages *messages, struct buffer *out);

/* Free the result with messages_release(). */
struct messages messages_new(bool holds_binary);
void messages_release(struct messages *messages);

/* Consumes `*data`, which is not empty, up to the end of one frame at most. */
enum reason messages_step(struct messages *messages, struct slice *data, message_handler *handle,
                          struct buffer *out);

/* Takes all the steps for `data`. */
enum reason messages_feed(struct messages *messages, struct slice data, message_handler *handle,
                          struct buffer *out);

static inline size_t messages_held(const struct messages *messages)
{
	return buffer_length(&messages->raw) + buffer_length(&messages->text);
}
