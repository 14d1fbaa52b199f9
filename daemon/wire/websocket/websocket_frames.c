#include "daemon/wire/websocket/websocket_frames.h"

#include "base/reader.h"

enum {
	FINAL = 0x80,
	RESERVED = 0x70,
	OPCODE = 0x0f,
	MASKED = 0x80,
	LENGTH = 0x7f
};
enum {
	LENGTH_IN_TWO = 126,
	LENGTH_IN_EIGHT = 127
};
enum {
	POLICY_VIOLATION = 1008, /* RFC 6455, 7.4.1 */
	STATUS_SIZE = 2
};

static size_t length_width(uint8_t second)
{
	return (second & LENGTH) == LENGTH_IN_EIGHT ? 8 : (second & LENGTH) == LENGTH_IN_TWO ? 2 : 0;
}

static size_t header_size(const struct frames *frames)
{
	uint8_t second = frames->header[1];

	return frames->header_length < 2 ? 2 : 2 + length_width(second) + (second & MASKED ? 4 : 0);
}

static bool read_header(struct frames *frames)
{
	struct reader header = reader_of(slice_make(frames->header, frames->header_length));
	uint8_t first = (uint8_t)reader_number(&header, 1), second = (uint8_t)reader_number(&header, 1);

	frames->opcode = first & OPCODE;
	frames->is_final = first & FINAL;
	frames->is_masked = second & MASKED;
	frames->left =
		length_width(second) ? reader_number(&header, length_width(second)) : second & LENGTH;
	frames->position = 0;
	reader_copy(&header, frames->key, sizeof frames->key);
	return !(first & RESERVED) &&
	       (!frames_in_control(frames) || (frames->is_final && frames->left <= FRAME_CONTROL_MAX));
}

bool frames_step(struct frames *frames, struct slice *input, struct frame_piece *piece)
{
	*piece = (struct frame_piece){0};
	if (!frames->in_payload) {
		while (input->length && frames->header_length < header_size(frames)) {
			frames->header[frames->header_length++] = (uint8_t)input->data[0];
			*input = slice_skip(*input, 1);
		}
		if (frames->header_length < header_size(frames))
			return true;
		if (!read_header(frames))
			return false;
		piece->header = slice_make(frames->header, frames->header_length);
		frames->header_length = 0;
	}
	piece->payload = slice_head(*input, frames->left < SIZE_MAX ? (size_t)frames->left : SIZE_MAX);
	piece->position = frames->position;
	*input = slice_skip(*input, piece->payload.length);
	frames->position += piece->payload.length;
	frames->left -= piece->payload.length;
	frames->in_payload = frames->left > 0;
	piece->ends_frame = !frames->in_payload;
	return true;
}

bool frames_follow(struct frames *frames, struct slice input)
{
	for (struct frame_piece piece; input.length;)
		if (!frames_step(frames, &input, &piece))
			return false;
	return true;
}

void frames_add_masked(struct buffer *out, const uint8_t key[4], uint64_t position,
                       struct slice payload)
{
	char *room = buffer_reserve(out, payload.length);

	if (!room)
		return;
	for (size_t i = 0; i < payload.length; i++)
		room[i] = (char)(payload.data[i] ^ key[(position + i) % 4]);
	buffer_commit(out, payload.length);
}

void frames_write_refusal(struct buffer *out, struct slice cause)
{
	cause = slice_head(cause, FRAME_CONTROL_MAX - STATUS_SIZE);
	buffer_add_number(out, FINAL | FRAME_CLOSE, 1);
	buffer_add_number(out, STATUS_SIZE + cause.length, 1);
	buffer_add_number(out, POLICY_VIOLATION, STATUS_SIZE);
	buffer_add(out, cause);
}

void frames_begin_text(struct buffer *out, const uint8_t key[4], size_t size)
{
	uint8_t length = size > UINT16_MAX       ? LENGTH_IN_EIGHT
	                 : size >= LENGTH_IN_TWO ? LENGTH_IN_TWO
	                                         : (uint8_t)size;

	buffer_add_number(out, FINAL | FRAME_TEXT, 1);
	buffer_add_number(out, MASKED | length, 1);
	if (length_width(length))
		buffer_add_number(out, size, length_width(length));
	buffer_add(out, slice_make(key, 4));
}

void frames_write_text(struct buffer *out, const uint8_t key[4], struct slice text)
{
	frames_begin_text(out, key, text.length);
	frames_add_masked(out, key, 0, text);
}
