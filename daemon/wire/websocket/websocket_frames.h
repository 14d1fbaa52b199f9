/* Cuts one direction of a WebSocket into frames (RFC 6455, 5.2), with no extension. */
#pragma once

#include "base/buffer.h"

enum {
	FRAME_HEADER_MAX = 14,
	FRAME_CONTROL_MAX = 125
};
enum {
	FRAME_CONTINUATION = 0,
	FRAME_TEXT = 1,
	FRAME_FIRST_CONTROL = 8,
	FRAME_CLOSE = 8
};

/* The zero value is ready. The first four members describe the frame that is being read. */
struct frames {
	uint8_t opcode;
	bool is_final, is_masked;
	uint8_t key[4];

	uint8_t header[FRAME_HEADER_MAX];
	size_t header_length;
	bool in_payload;
	uint64_t left, position;
};

/* What one step found. It borrows the input and `struct frames`. */
struct frame_piece {
	struct slice header;  /* the whole header, given once for each frame */
	struct slice payload; /* still masked, if the frame is */
	uint64_t position;    /* the offset of `payload` within the frame's payload */
	bool ends_frame;
};

/* Consumes some of `*input`, which is not empty. False for a frame that breaks the rules. */
MUST_USE bool frames_step(struct frames *frames, struct slice *input, struct frame_piece *piece);

static inline bool frames_in_control(const struct frames *frames)
{
	return frames->opcode >= FRAME_FIRST_CONTROL;
}

/* Adds the bytes XORed with the key, which either masks or unmasks them. */
void frames_add_masked(struct buffer *out, const uint8_t key[4], uint64_t position,
                       struct slice payload);

/* Steps over all of `input`, only to track the frames. Fails as frames_step() does. */
MUST_USE bool frames_follow(struct frames *frames, struct slice input);

/* Whether keymoat could insert a frame of its own at this point. */
static inline bool frames_are_open(const struct frames *frames)
{
	return !frames->in_payload && frames->header_length == 0 && frames->opcode != FRAME_CLOSE;
}

/* Writes a server's Close frame for a policy violation. `cause` is ASCII, and is cut to fit. */
void frames_write_refusal(struct buffer *out, struct slice cause);

/* Writes the header of a client's text message in one frame. frames_add_masked() adds the text. */
void frames_begin_text(struct buffer *out, const uint8_t key[4], size_t size);

/* Writes a client's whole text message as one frame. */
void frames_write_text(struct buffer *out, const uint8_t key[4], struct slice text);
