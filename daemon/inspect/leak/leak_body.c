#include "daemon/inspect/leak/leak_body.h"

#include "daemon/wire/http/content.h"

enum {
	STEP = 16 * 1024,
	STEP_BUDGET = 1024,
	GRPC_PREFIX_SIZE = 5, /* a flag byte and a four-byte length precede each message */
	PACK_SIZE = 48 * 1024 /* zlib's window and tables */
};

/* Servers tell a push by its path, and not all of them check its type. */
static bool is_push(const struct message *request)
{
	return slice_ends_with(request->path, SLICE("/git-receive-pack"));
}

void leak_body_init(struct leak_body *body, struct leaks *leaks, const struct message *request)
{
	body->search.leaks = leaks;
	body->search.place = LEAK_IN_BODY;
	body->unsearched = buffer_growing(SIZE_MAX / 2);
	body->is_websocket = request->websocket;
	if (request->websocket)
		return;

	enum content_coding coding = content_coding_of(request);
	if (coding != CODING_NONE && coding != CODING_OTHER)
		body->decoder = decoder_new(coding, DECODER_STRICT);
	body->decoded = buffer_growing(STEP);
	body->pack = is_push(request) ? git_pack_new() : NULL;
	body->is_grpc = leak_body_is_plain(body) && content_is_grpc(request);
}

void leak_body_release(struct leak_body *body)
{
	leak_search_release(&body->search);
	decoder_free(STEAL(body->decoder));
	git_pack_free(STEAL(body->pack));
	buffer_release(&body->decoded);
	buffer_release(&body->unsearched);
	buffer_release(&body->copy);
}

void leak_body_copy(struct leak_body *body)
{
	body->copy = buffer_growing(HELD_BODY_MAX);
	body->search.masked = &body->copy;
}

static bool has_copy(const struct leak_body *body)
{
	return body->search.masked == &body->copy;
}

static void search(struct leak_body *body, struct slice text, bool is_end)
{
	if (has_copy(body))
		buffer_add(&body->copy, text);

	size_t taken = leak_search_add_within(&body->search, text, is_end, STEP_BUDGET);
	if (text.data && taken < text.length)
		buffer_add(&body->unsearched, slice_skip(text, taken));
	body->ends_text = is_end;
}

static void search_rest(struct leak_body *body, size_t budget)
{
	buffer_consume(&body->unsearched,
	               leak_search_add_within(&body->search, buffer_slice(&body->unsearched),
	                                      body->ends_text, budget));
}

static void end_text(struct leak_body *body)
{
	body->ends_text = true;
	search_rest(body, SIZE_MAX);
}

/* Advances through the framing. Returns how much of `data` is in the current prefix or message. */
static size_t follow_grpc(struct leak_body *body, struct slice data)
{
	if (body->grpc_prefix_read < GRPC_PREFIX_SIZE) {
		if (body->grpc_prefix_read++ > 0)
			body->grpc_left = body->grpc_left << 8 | (uint8_t)data.data[0];
		return 1;
	}
	size_t count = size_min(data.length, body->grpc_left);
	body->grpc_left -= (uint32_t)count;
	return count;
}

static enum leak_step read_plain(struct leak_body *body, struct slice *sent)
{
	struct slice piece = slice_head(*sent, STEP);

	if (piece.length == 0)
		return LEAK_NEEDS_INPUT;
	if (body->is_grpc)
		piece.length = follow_grpc(body, piece);

	bool is_end = body->grpc_prefix_read == GRPC_PREFIX_SIZE && body->grpc_left == 0;
	search(body, piece, is_end);
	*sent = slice_skip(*sent, piece.length);
	if (!is_end)
		return sent->length ? LEAK_HAS_MORE : LEAK_NEEDS_INPUT;
	body->grpc_prefix_read = 0;
	return LEAK_MESSAGE_ENDS;
}

static enum leak_step read_frame(struct leak_body *body, struct slice *sent)
{
	SCOPED(buffer_release) struct buffer payload = buffer_growing(STEP);
	struct slice offered = slice_head(*sent, STEP), rest = offered;
	struct frames *frames = &body->frames;
	struct frame_piece piece;

	if (offered.length == 0)
		return LEAK_NEEDS_INPUT;
	if (!frames_step(frames, &rest, &piece))
		return LEAK_UNREADABLE;
	*sent = slice_skip(*sent, offered.length - rest.length);
	if (piece.header.length && !body->in_message) {
		buffer_release(&body->copy);
		body->search.masked_from = body->search.length;
		body->is_text_message = frames->opcode == FRAME_TEXT;
	} else if (piece.header.length) {
		body->is_text_message &= frames->opcode == FRAME_CONTINUATION;
	}
	if (piece.header.length && !frames_in_control(frames))
		body->in_message = true;
	if (piece.ends_frame && frames->is_final && !frames_in_control(frames))
		body->in_message = false;

	bool is_end = piece.ends_frame && !body->in_message;
	if (piece.payload.length)
		frames_add_masked(&payload, frames->key, piece.position, piece.payload);
	search(body, buffer_slice(&payload), is_end);
	if (is_end)
		return LEAK_MESSAGE_ENDS;
	return sent->length ? LEAK_HAS_MORE : LEAK_NEEDS_INPUT;
}

static enum decoder_result read_pack(struct leak_body *body, struct slice *input)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(GIT_PACK_STEP_MAX);
	enum decoder_result result = git_pack_read(body->pack, input, &text);

	search(body, buffer_slice(&text), false);
	body->pack_has_more = result == DECODER_HAS_MORE;
	return result;
}

static enum decoder_result read_compressed(struct leak_body *body, struct slice *sent)
{
	enum decoder_result result = DECODER_NEEDS_INPUT;

	if (!body->pack_has_more) {
		struct slice offered = slice_head(*sent, STEP), rest = offered;

		buffer_truncate(&body->decoded, 0);
		result = decoder_read(body->decoder, &rest, &body->decoded, STEP);
		*sent = slice_skip(*sent, offered.length - rest.length);
		body->decoder_has_more = result == DECODER_HAS_MORE;
	}

	struct slice text = buffer_slice(&body->decoded);
	if (!body->pack)
		search(body, text, false);
	else if (read_pack(body, &text) == DECODER_FAILED)
		return DECODER_FAILED;
	if (result == DECODER_FAILED)
		return result;
	buffer_consume(&body->decoded, buffer_length(&body->decoded) - (body->pack ? text.length : 0));
	return body->pack_has_more || body->decoder_has_more || sent->length ? DECODER_HAS_MORE
	                                                                     : DECODER_NEEDS_INPUT;
}

static enum leak_step read_step(struct leak_body *body, struct slice *sent)
{
	static const enum leak_step steps[] = {[DECODER_NEEDS_INPUT] = LEAK_NEEDS_INPUT,
	                                       [DECODER_HAS_MORE] = LEAK_HAS_MORE,
	                                       [DECODER_FAILED] = LEAK_UNREADABLE};

	if (body->decoder)
		return steps[read_compressed(body, sent)];
	if (body->pack)
		return steps[read_pack(body, sent)];
	return body->is_websocket ? read_frame(body, sent) : read_plain(body, sent);
}

/* Clears the bytes whose text is LEAK_HELD_BACK behind. What the text says plays no part. */
static void clear(struct leak_body *body, enum leak_step step)
{
	if (step == LEAK_MESSAGE_ENDS) {
		body->cleared = body->marked = body->taken;
	} else if (leak_body_is_plain(body)) {
		if (body->taken > body->cleared + LEAK_HELD_BACK)
			body->cleared = body->taken - LEAK_HELD_BACK;
	} else if (step == LEAK_NEEDS_INPUT && !has_copy(body) &&
	           body->search.length >= body->marked_length + LEAK_HELD_BACK) {
		body->cleared = body->marked;
		body->marked = body->taken - (body->decoder ? decoder_pending(body->decoder) : 0);
		body->marked_length = body->search.length;
	}
}

enum leak_step leak_body_step(struct leak_body *body, struct slice *sent)
{
	size_t before = sent->length;
	enum leak_step step = body->postponed;

	if (buffer_length(&body->unsearched))
		search_rest(body, STEP_BUDGET);
	else
		step = body->postponed = read_step(body, sent);
	body->taken += before - sent->length;
	if (buffer_length(&body->unsearched))
		return LEAK_HAS_MORE;
	clear(body, step);
	if (step == LEAK_UNREADABLE)
		end_text(body);
	/* More may have arrived while the result waited. */
	return step == LEAK_NEEDS_INPUT && sent->length ? LEAK_HAS_MORE : step;
}

bool leak_body_end(struct leak_body *body)
{
	end_text(body);
	body->cleared = body->taken;
	return !body->decoder || body->taken == 0 || decoder_is_complete(body->decoder);
}

size_t leak_body_size(const struct leak_body *body)
{
	return decoder_size(body->decoder) + (body->pack ? PACK_SIZE : 0) + buffer_length(&body->copy);
}
