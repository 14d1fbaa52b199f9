#include "daemon/wire/websocket/websocket_messages.h"

#include "daemon/wire/http/message.h"

struct messages messages_new(bool holds_binary)
{
	return (struct messages){holds_binary, .raw = buffer_growing(HELD_BODY_MAX + HELD_BODY_MAX / 2),
	                         .text = buffer_growing(HELD_BODY_MAX)};
}

void messages_release(struct messages *messages)
{
	buffer_release(&messages->raw);
	buffer_release(&messages->text);
}

static enum reason take_data(struct messages *messages, const struct frame_piece *piece,
                             message_handler *handle, struct buffer *out)
{
	const struct frames *frames = &messages->frames;

	if (piece->header.length && messages->in_message != (frames->opcode == FRAME_CONTINUATION))
		return REASON_MALFORMED;
	if (piece->header.length && !messages->in_message) {
		messages->in_message = true;
		messages->is_held = messages->holds_binary || frames->opcode == FRAME_TEXT;
	}
	buffer_add(messages->is_held ? &messages->raw : out, piece->header);
	buffer_add(messages->is_held ? &messages->raw : out, piece->payload);
	if (messages->is_held)
		frames_add_masked(&messages->text, frames->key, piece->position, piece->payload);
	if (messages->raw.overflowed || messages->text.overflowed)
		return REASON_TOO_LARGE;
	if (!piece->ends_frame || !frames->is_final)
		return REASON_NONE;
	messages->in_message = false;

	enum reason reason = messages->is_held ? handle(messages, out) : REASON_NONE;
	messages_release(messages);
	return reason;
}

enum reason messages_step(struct messages *messages, struct slice *data, message_handler *handle,
                          struct buffer *out)
{
	struct frame_piece piece;

	if (!frames_step(&messages->frames, data, &piece) ||
	    (piece.header.length && !messages->frames.is_masked))
		return REASON_MALFORMED;
	if (!frames_in_control(&messages->frames))
		return take_data(messages, &piece, handle, out);
	buffer_add(out, piece.header);
	buffer_add(out, piece.payload);
	return REASON_NONE;
}

enum reason messages_feed(struct messages *messages, struct slice data, message_handler *handle,
                          struct buffer *out)
{
	enum reason reason = REASON_NONE;

	while (data.length && reason == REASON_NONE)
		reason = messages_step(messages, &data, handle, out);
	return reason;
}
