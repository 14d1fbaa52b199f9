#include "daemon/inspect/usage/usage_body.h"

#include "base/memory.h"
#include "base/text/number.h"

#include <stdlib.h>

enum {
	ROOM_SIZE = 4096,    /* also the most that one step takes of a compressed answer */
	CODED_BYTE_WORTH = 4 /* the assumed compression ratio of a body that cannot be decoded */
};

static void read_events(struct usage_body *body, struct slice text)
{
	while (text.length) {
		struct sse_piece piece = sse_reader_next(&body->events, &text);
		if (piece.token == SSE_DATA)
			usage_read_answer(&body->usage, piece.bytes);
		else if (piece.token == SSE_EVENT_END)
			usage_end_event(&body->usage);
	}
}

static void read_aws_events(struct usage_body *body, struct slice data)
{
	char room[ROOM_SIZE];

	while (data.length && body->shape == ANSWER_AWS_EVENTS) {
		struct buffer json = buffer_fixed(room, sizeof room);
		enum aws_events_result result = aws_events_step(body->aws_events, &data, &json);
		usage_read_answer(&body->usage, buffer_slice(&json));
		if (result == AWS_EVENTS_MESSAGE_ENDS)
			usage_end_event(&body->usage);
		else if (result == AWS_EVENTS_INVALID)
			body->shape = ANSWER_UNREADABLE;
	}
}

/* The first byte tells the shape, since some servers give a stream no Content-Type. */
static void read_decoded(struct usage_body *body, struct slice text)
{
	body->usage.turn.unread_bytes += text.length;
	/*
	 * AWS's event stream starts with a message's length. That is below 16 MiB, so the first byte is
	 * 0.
	 */
	if (body->shape == ANSWER_UNKNOWN && body->usage.format == METER_BEDROCK &&
	    body->usage.turn.unread_bytes == text.length && text.length && text.data[0] == '\0') {
		body->shape = ANSWER_AWS_EVENTS;
		body->aws_events = NEW(struct aws_events);
	}
	while (body->shape == ANSWER_UNKNOWN && text.length) {
		if (slice_has(SLICE(" \t\r\n"), text.data[0]))
			text = slice_skip(text, 1);
		else
			body->shape = slice_has(SLICE("{["), text.data[0]) ? ANSWER_JSON : ANSWER_EVENTS;
	}
	if (body->shape == ANSWER_JSON)
		usage_read_answer(&body->usage, text);
	else if (body->shape == ANSWER_AWS_EVENTS)
		read_aws_events(body, text);
	else if (body->shape == ANSWER_EVENTS)
		read_events(body, text);
}

static bool read_messages(struct usage_body *body, struct slice data)
{
	struct frames *frames = &body->answer_frames;

	for (struct frame_piece piece; data.length;) {
		if (!frames_step(frames, &data, &piece) || frames->is_masked)
			return false;
		if (frames_in_control(frames))
			continue;
		usage_read_answer(&body->usage, piece.payload);
		if (piece.ends_frame && frames->is_final)
			usage_end_event(&body->usage);
	}
	return true;
}

static struct decoder *decoder_for(enum content_coding coding)
{
	return coding == CODING_NONE || coding == CODING_OTHER ? NULL
	                                                       : decoder_new(coding, DECODER_LENIENT);
}

void usage_body_begin_request(struct usage_body *body, const struct message *request)
{
	enum content_coding coding = content_coding_of(request);

	body->request_decoder = decoder_for(coding);
	body->is_request_unreadable = coding == CODING_OTHER;
}

static bool add_header_count(const struct message *response, const char *name, uint64_t *sum)
{
	const struct field *field = fields_find(&response->fields, slice_of(name));
	uint64_t count;

	if (!field || !number_parse(field->value, UINT32_MAX, &count))
		return false;
	*sum += count;
	return true;
}

/* InvokeModel's JSON differs from model to model, but these headers do not. */
static void read_bedrock_headers(struct usage *usage, const struct message *response)
{
	struct tokens tokens = {0};

	if (!add_header_count(response, "X-Amzn-Bedrock-Input-Token-Count", &tokens.input))
		return;
	add_header_count(response, "X-Amzn-Bedrock-Cache-Read-Input-Token-Count", &tokens.input);
	add_header_count(response, "X-Amzn-Bedrock-Cache-Write-Input-Token-Count", &tokens.input);
	add_header_count(response, "X-Amzn-Bedrock-Output-Token-Count", &tokens.output);
	usage_report_ahead(usage, tokens);
}

void usage_body_begin_answer(struct usage_body *body, const struct message *response)
{
	enum content_coding coding = content_coding_of(response);

	body->usage.is_session = response->websocket;
	if (response->websocket)
		body->usage.turn = (struct usage_turn){0};
	else if (body->usage.format == METER_BEDROCK)
		read_bedrock_headers(&body->usage, response);
	body->answer_decoder = decoder_for(coding);
	if (coding == CODING_OTHER)
		body->shape = ANSWER_UNREADABLE;
}

static void estimate_unreadable(struct usage_body *body, size_t length)
{
	struct usage *usage = &body->usage;

	body->shape = ANSWER_UNREADABLE;
	usage->turn.unread_bytes += CODED_BYTE_WORTH * length;
	usage->turn.documents = 0;
	usage->turn.is_final = false;
	usage->turn.began = usage->turn.began ? usage->turn.began : usage->now;
}

bool usage_body_is_compressed(const struct usage_body *body)
{
	return body->answer_decoder && !body->usage.is_session;
}

bool usage_body_step_answer(struct usage_body *body, struct slice *data)
{
	char room[ROOM_SIZE];
	struct buffer decoded = buffer_fixed(room, sizeof room);
	struct slice input = slice_head(*data, ROOM_SIZE);
	size_t offered = input.length;
	enum decoder_result result = DECODER_FAILED;

	if (body->shape != ANSWER_UNREADABLE) {
		result = decoder_read(body->answer_decoder, &input, &decoded, sizeof room);
		read_decoded(body, buffer_slice(&decoded));
	}
	if (result == DECODER_FAILED || body->shape == ANSWER_UNREADABLE) {
		estimate_unreadable(body, data->length);
		*data = slice_skip(*data, data->length);
		return false;
	}
	*data = slice_skip(*data, offered - input.length);
	return result == DECODER_HAS_MORE || data->length;
}

void usage_body_read_answer(struct usage_body *body, struct slice data)
{
	if (data.length == 0)
		return;
	if (body->shape != ANSWER_UNREADABLE && !body->usage.is_session)
		read_decoded(body, data);
	if (body->shape == ANSWER_UNREADABLE || (body->usage.is_session && !read_messages(body, data)))
		estimate_unreadable(body, data.length);
}

/* Only the size of the client's messages matters, so they are not unmasked. */
static bool count_messages(struct usage_body *body, struct slice data)
{
	bool has_data = false;

	for (struct frame_piece piece; data.length && !body->has_broken_request;) {
		body->has_broken_request = !frames_step(&body->request_frames, &data, &piece);
		if (frames_in_control(&body->request_frames))
			continue;
		has_data |= piece.payload.length > 0;
		body->usage.turn.asked_bytes += piece.payload.length;
	}
	body->usage.turn.asked_bytes += data.length;
	return has_data || body->has_broken_request;
}

/* A sandbox chooses these bytes, so no more is decoded than a prompt may have. */
static bool decode_request(struct usage_body *body, struct slice *data)
{
	char room[ROOM_SIZE];
	struct buffer decoded = buffer_fixed(room, sizeof room);
	enum decoder_result result = decoder_read(body->request_decoder, data, &decoded, sizeof room);

	usage_read_request(&body->usage, buffer_slice(&decoded));
	body->request_decoded += buffer_length(&decoded);
	if (result != DECODER_FAILED && body->request_decoded <= STREAMED_BODY_MAX)
		return result == DECODER_HAS_MORE;
	body->is_request_unreadable = true;
	decoder_free(STEAL(body->request_decoder));
	return false;
}

bool usage_body_step_request(struct usage_body *body, struct slice *data)
{
	struct slice piece = slice_head(*data, ROOM_SIZE), rest = SLICE("");
	bool has_more = false;

	if (body->is_request_unreadable) {
		piece = *data;
		body->usage.turn.asked_bytes += CODED_BYTE_WORTH * piece.length;
	} else if (body->request_decoder) {
		rest = piece;
		has_more = decode_request(body, &rest);
	} else {
		usage_read_request(&body->usage, piece);
	}
	*data = slice_skip(*data, piece.length - rest.length);
	return has_more || data->length;
}

bool usage_body_read_request(struct usage_body *body, struct slice data)
{
	if (body->usage.is_session)
		return count_messages(body, data);
	while (usage_body_step_request(body, &data))
		continue;
	return true;
}

size_t usage_body_held(const struct usage_body *body)
{
	return decoder_size(body->request_decoder) + decoder_size(body->answer_decoder);
}

void usage_body_release(struct usage_body *body)
{
	free(STEAL(body->aws_events));
	decoder_free(STEAL(body->request_decoder));
	decoder_free(STEAL(body->answer_decoder));
}
