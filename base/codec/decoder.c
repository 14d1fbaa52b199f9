#include "base/codec/decoder.h"

#include "base/memory.h"

#include <brotli/decode.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
	EXPANSION_RATIO_MAX = 1100,
	EXPANSION_CREDIT_MAX = 32 * 1024 * 1024,
	INFLATER_BYTES = 40 * 1024,
	STORED_HEADER_SIZE = 5,
	ZSTD_WINDOW_LOG_MAX = 23,
	ZSTD_HEADER_MAX = 18,
	ZSTD_BYTES_BESIDE_WINDOW = 256 * 1024,
};

struct decoder {
	enum content_coding coding;
	enum decoder_mode mode;
	const char *error;
	bool is_complete; /* the input so far ends where a member, frame or stream ends */
	bool has_more;    /* the last step filled its room, so the library may hold more output */
	size_t taken, given, pending, credit;
	union {
		struct {
			z_stream stream;
			uint8_t first[STORED_HEADER_SIZE];
		} zlib;
		struct {
			ZSTD_DCtx *context;
			size_t wanted, frame_start;
		} zstd;
		struct {
			BrotliDecoderState *state;
			size_t allocated;
		} brotli;
	};
};

/* The arguments of one call into a library, which moves `input` and `room` past what it used. */
struct step {
	struct slice input;
	uint8_t *room;
	size_t room_size;
};

static void advance(struct step *step, size_t taken, size_t given)
{
	step->input = slice_skip(step->input, taken);
	step->room += given;
	step->room_size -= given;
}

static bool is_zlib_header(uint8_t first)
{
	return (first & 0x8f) == Z_DEFLATED;
}

/*
 * Returns zlib's argument for the format. No encoder starts raw deflate with a byte that could
 * start a header.
 */
static int window_bits(const struct decoder *decoder, uint8_t first)
{
	bool is_gzip = decoder->mode == DECODER_STRICT ? decoder->coding == CODING_GZIP : first == 0x1f;

	return is_gzip ? MAX_WBITS + 16 : is_zlib_header(first) ? MAX_WBITS : -MAX_WBITS;
}

/*
 * Whether the body is valid both as zlib and as raw deflate. Read as raw deflate, zlib's header
 * starts a stored block, whose length is followed by its complement. If the complement matches, a
 * server that expects raw deflate would read another body.
 */
static bool is_zlib_and_raw(struct decoder *decoder, struct slice input)
{
	uint8_t *first = decoder->zlib.first;

	if (decoder->taken >= STORED_HEADER_SIZE)
		return false;
	slice_copy(first + decoder->taken, slice_head(input, STORED_HEADER_SIZE - decoder->taken));
	return decoder->taken + input.length >= STORED_HEADER_SIZE && is_zlib_header(first[0]) &&
	       (first[1] ^ first[3]) == UINT8_MAX && (first[2] ^ first[4]) == UINT8_MAX;
}

static const char *step_zlib(struct decoder *decoder, struct step *step)
{
	z_stream *stream = &decoder->zlib.stream;
	const char *invalid = decoder->coding == CODING_GZIP ? "its body is not valid gzip"
	                                                     : "its body is not valid deflate";

	if (decoder->mode == DECODER_STRICT && decoder->coding == CODING_DEFLATE) {
		if (decoder->is_complete)
			return "its body goes on after the end of its deflate stream";
		if (is_zlib_and_raw(decoder, step->input))
			return "its body could be read both as zlib's format and as raw deflate";
	}
	if (!stream->state &&
	    inflateInit2(stream, window_bits(decoder, (uint8_t)step->input.data[0])) != Z_OK)
		return invalid;
	if (decoder->is_complete && inflateReset(stream) != Z_OK)
		return invalid;

	uInt input_size = (uInt)size_min(step->input.length, UINT_MAX);
	uInt room_size = (uInt)size_min(step->room_size, UINT_MAX);
	stream->next_in = (const Bytef *)step->input.data;
	stream->avail_in = input_size;
	stream->next_out = step->room;
	stream->avail_out = room_size;
	int result = inflate(stream, Z_NO_FLUSH);
	advance(step, input_size - stream->avail_in, room_size - stream->avail_out);
	decoder->is_complete = result == Z_STREAM_END;
	return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR ? NULL : invalid;
}

/*
 * Returns how much input libzstd gets next. A step stops at the end of a block, so a step that
 * gives output leaves no input pending. A frame's header is passed byte by byte. Given more at
 * once, libzstd would accept small frames, and its formats from before RFC 8878, without applying
 * the cap on windows.
 */
static size_t zstd_input_size(const struct decoder *decoder)
{
	if (decoder->has_more)
		return 0;
	return decoder->taken - decoder->zstd.frame_start < ZSTD_HEADER_MAX ? 1 : decoder->zstd.wanted;
}

static const char *step_zstd(struct decoder *decoder, struct step *step)
{
	ZSTD_inBuffer in = {step->input.data, size_min(step->input.length, zstd_input_size(decoder)),
	                    0};
	ZSTD_outBuffer out = {step->room, step->room_size, 0};
	size_t result = ZSTD_decompressStream(decoder->zstd.context, &out, &in);

	if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
		return "its body needs a zstd window over 8 MiB";
	if (ZSTD_isError(result))
		return "its body is not valid zstd";
	advance(step, in.pos, out.pos);
	decoder->zstd.wanted = result;
	decoder->is_complete = result == 0;
	decoder->pending = out.pos || decoder->is_complete ? 0 : decoder->pending + in.pos;
	if (decoder->is_complete)
		decoder->zstd.frame_start = decoder->taken + in.pos;
	return NULL;
}

static const char *step_brotli(struct decoder *decoder, struct step *step)
{
	const uint8_t *next = (const uint8_t *)step->input.data;
	size_t left = step->input.length;

	if (decoder->is_complete)
		return "its body goes on after the end of its brotli stream";
	BrotliDecoderResult result = BrotliDecoderDecompressStream(decoder->brotli.state, &left, &next,
	                                                           &step->room_size, &step->room, NULL);
	advance(step, step->input.length - left, 0);
	decoder->is_complete = result == BROTLI_DECODER_RESULT_SUCCESS;
	return result == BROTLI_DECODER_RESULT_ERROR ? "its body is not valid brotli" : NULL;
}

/* libbrotli does not tell how much memory it uses. */
static void *counted_allocate(void *allocated, size_t size)
{
	void *block = memory_resize(NULL, size, 1);

	*(size_t *)allocated += malloc_usable_size(block);
	return block;
}

static void counted_free(void *allocated, void *block)
{
	*(size_t *)allocated -= malloc_usable_size(block);
	free(block);
}

enum content_coding coding_named(struct slice name)
{
	static const char *const names[] = {[CODING_NONE] = "identity",
	                                    [CODING_GZIP] = "gzip x-gzip",
	                                    [CODING_DEFLATE] = "deflate",
	                                    [CODING_ZSTD] = "zstd",
	                                    [CODING_BROTLI] = "br"};
	enum content_coding coding = CODING_NONE;

	while (coding < CODING_OTHER && !slice_is_listed(name, names[coding]))
		coding++;
	return coding;
}

struct decoder *decoder_new(enum content_coding coding, enum decoder_mode mode)
{
	struct decoder *decoder = NEW(struct decoder);

	decoder->coding = coding;
	decoder->mode = mode;
	decoder->credit = EXPANSION_CREDIT_MAX;
	if (coding == CODING_ZSTD) {
		decoder->zstd.context = memory_require(ZSTD_createDCtx());
		ZSTD_DCtx_setParameter(decoder->zstd.context, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_MAX);
	} else if (coding == CODING_BROTLI) {
		decoder->brotli.state = memory_require(BrotliDecoderCreateInstance(
			counted_allocate, counted_free, &decoder->brotli.allocated));
	}
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->coding == CODING_ZSTD)
		ZSTD_freeDCtx(decoder->zstd.context);
	else if (decoder->coding == CODING_BROTLI)
		BrotliDecoderDestroyInstance(decoder->brotli.state);
	else
		inflateEnd(&decoder->zlib.stream);
	free(decoder);
}

static void take_step(struct decoder *decoder, struct step *step)
{
	const struct step before = *step;

	decoder->error = decoder->coding == CODING_ZSTD     ? step_zstd(decoder, step)
	                 : decoder->coding == CODING_BROTLI ? step_brotli(decoder, step)
	                                                    : step_zlib(decoder, step);
	size_t taken = before.input.length - step->input.length;
	size_t given = before.room_size - step->room_size;
	size_t credit = decoder->credit + EXPANSION_RATIO_MAX * size_min(taken, INT_MAX / 2048);

	decoder->taken += taken;
	decoder->given += given;
	decoder->has_more = step->room_size == 0 && !decoder->is_complete;
	if (given > credit)
		decoder->error = "its body expands to over 1,100 times its size";
	else
		decoder->credit = size_min(credit - given, EXPANSION_CREDIT_MAX);
}

enum decoder_result decoder_read(struct decoder *decoder, struct slice *input, struct buffer *out,
                                 size_t step_size)
{
	struct step step = {*input, memory_require(buffer_reserve(out, step_size)), step_size};

	while (!decoder->error && step.room_size && (step.input.length || decoder->has_more))
		take_step(decoder, &step);
	buffer_commit(out, step_size - step.room_size);
	*input = step.input;
	if (decoder->error)
		return DECODER_FAILED;
	return input->length || decoder->has_more ? DECODER_HAS_MORE : DECODER_NEEDS_INPUT;
}

bool decoder_is_complete(const struct decoder *decoder)
{
	return decoder->is_complete && !decoder->error;
}

const char *decoder_error(const struct decoder *decoder)
{
	return decoder->error;
}

size_t decoder_pending(const struct decoder *decoder)
{
	return decoder->pending;
}

size_t decoder_size(const struct decoder *decoder)
{
	if (!decoder)
		return 0;
	/* libzstd allocates its whole window at once, but touches only as much as it has decoded. */
	if (decoder->coding == CODING_ZSTD)
		return size_min(ZSTD_sizeof_DCtx(decoder->zstd.context),
		                ZSTD_BYTES_BESIDE_WINDOW + decoder->given);
	return decoder->coding == CODING_BROTLI ? decoder->brotli.allocated : INFLATER_BYTES;
}
