/* Gathers the frames that a client sends into messages. Control frames go on at once. */
#pragma once

#include "daemon/wire/websocket/websocket_frames.h"
#include "policy/decide/reason.h"

struct messages {
	bool holds_binary; /* otherwise binary messages go on as they come */
	struct frames frames;
	bool in_message, is_held;
	struct buffer raw, text; /* the message so far: its frames as they came, and unmasked */
};

/* Adds what should go on of the whole message in `messages` to `out`, or cuts the call. */
typedef enum reason message_handler(struct messages *messages, struct buffer *out);

/* Ends with messages_release(). */
struct messages messages_new(bool holds_binary);
void messages_release(struct messages *messages);

enum reason messages_feed(struct messages *messages, struct slice data, message_handler *handle,
                          struct buffer *out);

static inline size_t messages_held(const struct messages *messages)
{
	return buffer_length(&messages->raw) + buffer_length(&messages->text);
}
