/*
 * Fuzzes the decoder of compressed bodies. A valid body must decode to the same bytes for any split
 * and step size. No step may return more than was asked for, and memory must stay within the
 * largest window.
 */
#include "base/codec/decoder.h"

#include "tests/fuzz/fuzz.h"

enum {
	OUTPUT_MAX = 128 * 1024,
	STEP_MAX = 4096,
	/* libbrotli's window of 16 MiB, and its tables. */
	MEMORY_MAX = 20 * 1024 * 1024,
};

/* Whether the input is a whole body that decodes to less than OUTPUT_MAX. */
static bool decode(enum content_coding coding, enum decoder_mode mode, struct slice input,
                   bool in_pieces, struct buffer *out)
{
	struct decoder *decoder = decoder_new(coding, mode);
	enum decoder_result result = DECODER_NEEDS_INPUT;

	for (size_t count, fed = 0; input.length && result == DECODER_NEEDS_INPUT;
	     input = slice_skip(input, count)) {
		count = fuzz_arrival(input.length, in_pieces);
		struct slice piece = fuzz_copy(slice_head(input, count));
		fed += count;
		do {
			size_t before = buffer_length(out), step = fuzz_arrival(STEP_MAX, in_pieces);
			result = decoder_read(decoder, &piece, out, step);
			REQUIRE(buffer_length(out) - before <= step);
			REQUIRE(result != DECODER_HAS_MORE || buffer_length(out) - before == step);
		} while (result == DECODER_HAS_MORE && buffer_length(out) < OUTPUT_MAX);
		REQUIRE(result != DECODER_NEEDS_INPUT || piece.length == 0);
		REQUIRE((result == DECODER_FAILED) == (decoder_error(decoder) != NULL));
		REQUIRE(decoder_pending(decoder) <= fed && decoder_size(decoder) <= MEMORY_MAX);
	}
	bool is_whole = result == DECODER_NEEDS_INPUT && decoder_is_complete(decoder);
	REQUIRE(!is_whole || decoder_pending(decoder) == 0);
	decoder_free(decoder);
	return is_whole && buffer_length(out) < OUTPUT_MAX;
}

/* The first byte chooses the coding and the mode. */
void fuzz_one(struct slice input)
{
	if (input.length == 0)
		return;

	enum content_coding coding = CODING_GZIP + (input.data[0] & 3);
	enum decoder_mode mode = input.data[0] & 4 ? DECODER_LENIENT : DECODER_STRICT;
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer();
	bool is_valid = decode(coding, mode, slice_skip(input, 1), false, whole);

	if (decode(coding, mode, slice_skip(input, 1), true, pieced) && is_valid)
		REQUIRE(fuzz_same(whole, pieced));
}
