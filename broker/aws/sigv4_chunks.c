/*
 * The filter that signs an aws-chunked body again. A chunk's signature comes before the data that
 * it covers, so the filter holds each chunk until it is complete. It hashes the data as it arrives.
 */
#include "base/memory.h"
#include "base/text/number.h"
#include "broker/aws/sigv4.h"

#include <stdlib.h>

#define CHUNK_MARK "chunk-signature="
#define TRAILER_MARK "x-amz-trailer-signature:"

enum {
	LINE_LENGTH_MAX = 1024,
	TRAILER_MAX = 16 * 1024,
	LINE_COST = 2 * 1024, /* a line, which may be signed, counts as this many bytes of a step */
};

enum stage {
	STAGE_SIZE,
	STAGE_DATA,
	STAGE_SENDING,
	STAGE_DATA_END,
	STAGE_TRAILER,
	STAGE_LAST_LINE,
	STAGE_DONE,
};

struct chunks {
	struct filter filter;
	struct arena arena;
	struct sigv4_key key;
	struct sigv4_signer signer;
	struct sigv4_hex previous;
	bool has_trailer;
	enum stage stage;
	uint64_t size;
	struct buffer line; /* the current line; a size line stays until its chunk is complete */
	struct buffer data; /* the chunk's data, or the trailer in the form that is signed */
	struct sigv4_hasher hasher; /* of the chunk's data */
};

static struct chunks *chunks_of(struct filter *filter)
{
	return CONTAINER_OF(filter, struct chunks, filter);
}

static struct slice without_line_end(struct slice line)
{
	return slice_head(line, line.length - (slice_ends_with(line, SLICE("\r\n")) ? 2 : 1));
}

/* Signs the hash, and adds `line` to `out` with the new signature in place of the old one. */
static void sign_line(struct chunks *chunks, struct sigv4_hex hash, struct buffer *out)
{
	char storage[3 * (SIGV4_HEX_SIZE + 1)];
	struct buffer text = buffer_fixed(storage, sizeof storage);
	struct slice line = buffer_slice(&chunks->line);
	size_t end = without_line_end(line).length;
	bool is_trailer = chunks->stage == STAGE_TRAILER;

	buffer_add(&text, sigv4_hex_slice(&chunks->previous));
	buffer_add_byte(&text, '\n');
	if (!is_trailer) {
		struct sigv4_hex no_headers = sigv4_hash(SLICE(""));
		buffer_add(&text, sigv4_hex_slice(&no_headers));
		buffer_add_byte(&text, '\n');
	}
	buffer_add(&text, sigv4_hex_slice(&hash));
	chunks->previous =
		sigv4_sign_text(&chunks->signer, is_trailer ? "-TRAILER" : "-PAYLOAD", buffer_slice(&text));
	buffer_add(out, slice_head(line, end - SIGV4_HEX_SIZE));
	buffer_add(out, sigv4_hex_slice(&chunks->previous));
	buffer_add(out, slice_skip(line, end));
}

static void sign_chunk(struct chunks *chunks, struct buffer *out)
{
	sign_line(chunks, sigv4_hasher_finish(&chunks->hasher), out);
	buffer_truncate(&chunks->line, 0);
	if (chunks->size)
		chunks->stage = STAGE_SENDING;
	else
		chunks->stage = chunks->has_trailer ? STAGE_TRAILER : STAGE_LAST_LINE;
}

static enum reason read_size(struct chunks *chunks, struct slice text, struct buffer *out)
{
	struct slice digits;

	if (!slice_cut(&text, ';', &digits) || !number_parse_hex(digits, UINT64_MAX, &chunks->size) ||
	    !slice_take_prefix(&text, SLICE(CHUNK_MARK)) || text.length != SIGV4_HEX_SIZE)
		return REASON_MALFORMED;
	if (chunks->size > SIGV4_CHUNK_MAX)
		return REASON_TOO_LARGE;
	chunks->stage = STAGE_DATA;
	if (chunks->size == 0)
		sign_chunk(chunks, out);
	return REASON_NONE;
}

/* MinIO's clients put an empty line before the signature. */
static enum reason read_trailer(struct chunks *chunks, struct slice text, struct buffer *out)
{
	struct slice name;

	if (slice_take_prefix(&text, SLICE(TRAILER_MARK))) {
		if (text.length != SIGV4_HEX_SIZE)
			return REASON_MALFORMED;
		sign_line(chunks, sigv4_hash(buffer_slice(&chunks->data)), out);
		chunks->stage = STAGE_LAST_LINE;
		return REASON_NONE;
	}
	if (text.length) {
		if (!slice_cut(&text, ':', &name) || !slice_is_token(name))
			return REASON_MALFORMED;
		for (size_t i = 0; i < name.length; i++)
			buffer_add_byte(&chunks->data, ascii_lower(name.data[i]));
		buffer_format(&chunks->data, ":%.*s\n", SLICE_ARGS(slice_trim(text)));
	}
	buffer_add(out, buffer_slice(&chunks->line));
	return buffer_length(&chunks->data) > TRAILER_MAX ? REASON_TOO_LARGE : REASON_NONE;
}

static enum reason read_line(struct chunks *chunks, struct buffer *out)
{
	struct slice line = buffer_slice(&chunks->line), text = without_line_end(line);

	if (chunks->stage == STAGE_SIZE)
		return read_size(chunks, text, out);
	if (chunks->stage == STAGE_TRAILER)
		return read_trailer(chunks, text, out);
	if (text.length)
		return REASON_MALFORMED;
	buffer_add(out, line);
	chunks->stage = chunks->stage == STAGE_DATA_END ? STAGE_SIZE : STAGE_DONE;
	return REASON_NONE;
}

static enum reason take_line(struct chunks *chunks, struct slice *input, struct buffer *out)
{
	struct slice piece = slice_head(*input, slice_find(*input, SLICE("\n")) + 1);

	*input = slice_skip(*input, piece.length);
	buffer_add(&chunks->line, piece);
	if (chunks->line.overflowed)
		return REASON_MALFORMED;
	if (!slice_ends_with(piece, SLICE("\n")))
		return REASON_NONE;

	enum reason reason = read_line(chunks, out);
	if (chunks->stage != STAGE_DATA)
		buffer_truncate(&chunks->line, 0);
	return reason;
}

/* This and the next return how many bytes they have handled, which is at most `most`. */
static size_t take_data(struct chunks *chunks, struct slice *input, size_t most, struct buffer *out)
{
	size_t missing = (size_t)chunks->size - buffer_length(&chunks->data);
	struct slice piece = slice_head(*input, size_min(missing, most));

	*input = slice_skip(*input, piece.length);
	buffer_add(&chunks->data, piece);
	sigv4_hasher_add(&chunks->hasher, piece);
	if (piece.length == missing)
		sign_chunk(chunks, out);
	return piece.length;
}

static size_t send_data(struct chunks *chunks, size_t most, struct buffer *out)
{
	struct slice piece = slice_head(buffer_slice(&chunks->data), most);

	buffer_add(out, piece);
	buffer_consume(&chunks->data, piece.length);
	if (buffer_length(&chunks->data) == 0) {
		buffer_release(&chunks->data);
		chunks->stage = STAGE_DATA_END;
	}
	return piece.length;
}

static enum reason feed(struct filter *filter, struct slice input, struct buffer *out)
{
	struct chunks *chunks = chunks_of(filter);
	enum reason reason = REASON_NONE;

	for (size_t done = 0;
	     (input.length || chunks->stage == STAGE_SENDING) && reason == REASON_NONE;) {
		if (done >= SIGV4_STEP)
			return filter_pause(filter, input);
		if (chunks->stage == STAGE_SENDING) {
			done += send_data(chunks, SIGV4_STEP - done, out);
		} else if (chunks->stage == STAGE_DATA) {
			done += take_data(chunks, &input, SIGV4_STEP - done, out);
		} else {
			reason = take_line(chunks, &input, out);
			done += LINE_COST;
		}
		filter->held = buffer_length(&chunks->data);
	}
	return reason;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	const struct chunks *chunks = chunks_of(filter);

	(void)out;
	return chunks->stage == STAGE_DONE && !buffer_length(&chunks->line) ? REASON_NONE
	                                                                    : REASON_MALFORMED;
}

static void chunks_free(struct filter *filter)
{
	struct chunks *chunks = chunks_of(filter);

	explicit_bzero(&chunks->key, sizeof chunks->key);
	buffer_release(&chunks->line);
	buffer_release(&chunks->data);
	sigv4_hasher_release(&chunks->hasher);
	arena_release(&chunks->arena);
	free(chunks);
}

struct filter *sigv4_chunks_new(const struct sigv4_signer *signer, const struct sigv4_hex *seed,
                                bool has_trailer)
{
	static const struct filter_kind kind = {feed, finish, chunks_free};
	struct chunks *chunks = NEW(struct chunks);
	struct arena *arena = &chunks->arena;

	chunks->filter.kind = &kind;
	chunks->key = *signer->key;
	chunks->signer = (struct sigv4_signer){
		&chunks->key,
		{arena_copy(arena, signer->scope.date), arena_copy(arena, signer->scope.region),
	     arena_copy(arena, signer->scope.service)},
		arena_copy(arena, signer->time),
	};
	chunks->previous = *seed;
	chunks->has_trailer = has_trailer;
	chunks->line = buffer_growing(LINE_LENGTH_MAX);
	chunks->data = buffer_growing(SIGV4_CHUNK_MAX);
	return &chunks->filter;
}
