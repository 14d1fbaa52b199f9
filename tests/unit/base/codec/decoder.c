/* The decoder, against the encoders of zlib, libzstd and libbrotli. */
#include "base/codec/decoder.h"

#include "tests/unit/chance.h"
#include "tests/unit/compress.h"
#include "tests/unit/unit.h"

enum {
	MIB = 1024 * 1024
};

static struct arena arena;
static struct buffer out;
static struct decoder *decoder;

static void tear_down(void)
{
	decoder_free(STEAL(decoder));
	buffer_release(&out);
	arena_release(&arena);
}

static void begin(enum content_coding coding, enum decoder_mode mode)
{
	decoder_free(decoder);
	decoder = decoder_new(coding, mode);
	buffer_release(&out);
	out = buffer_growing(SIZE_MAX / 2);
}

static bool feed(struct slice input, size_t step)
{
	enum decoder_result result;

	do {
		size_t before = buffer_length(&out);
		result = decoder_read(decoder, &input, &out, step);
		if (buffer_length(&out) - before > step)
			ck_abort_msg("a step gave too much");
	} while (result == DECODER_HAS_MORE);
	return result != DECODER_FAILED;
}

static void assert_fails(struct slice input, const char *cause)
{
	ck_assert(!feed(input, 4096) && !decoder_is_complete(decoder));
	ck_assert_msg(strstr(decoder_error(decoder), cause), "%s", decoder_error(decoder));
}

static struct slice joined(struct slice first, struct slice second)
{
	size_t length = first.length + second.length;
	struct buffer both = buffer_fixed(arena_new(&arena, length, 1), length);

	buffer_add(&both, first);
	buffer_add(&both, second);
	return buffer_slice(&both);
}

static struct slice words(size_t length)
{
	static const char *const known[] = {"moat ", "key", "{\"a\":1}", "\n", "0", "zebra"};
	struct buffer text = buffer_fixed(arena_new(&arena, length + 8, 1), length + 8);
	struct chance chance = chance_seeded(1);

	while (buffer_length(&text) < length)
		buffer_add_text(&text, CHANCE_PICK(&chance, known));
	return slice_head(buffer_slice(&text), length);
}

static struct slice zeros(size_t length)
{
	return slice_make(arena_new(&arena, length, 1), length);
}

static void assert_decodes(enum content_coding coding, struct slice packed, struct slice text)
{
	const size_t steps[] = {1, 7, text.length + !text.length, 4096};

	for (size_t cut = 0; cut <= packed.length; cut++) {
		for (size_t i = 0; i < COUNT_OF(steps); i++) {
			begin(coding, DECODER_STRICT);
			if (!feed(slice_head(packed, cut), steps[i]) ||
			    !feed(slice_skip(packed, cut), steps[i]) || !decoder_is_complete(decoder) ||
			    decoder_pending(decoder) || !slice_equal(buffer_slice(&out), text))
				ck_abort_msg("cut at %zu, in steps of %zu", cut, steps[i]);
		}
	}
}

START_TEST(any_cut_and_step_give_the_same)
{
	const struct slice texts[] = {SLICE(""), SLICE("a"), words(600)};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_decodes(format_coding(_i), compressed(&arena, _i, texts[i]), texts[i]);
}

START_TEST(a_long_body_of_many_blocks)
{
	struct slice text = words(MIB), packed = compressed(&arena, _i, text);

	begin(format_coding(_i), DECODER_STRICT);
	for (; packed.length; packed = slice_skip(packed, 1000))
		ck_assert(feed(slice_head(packed, 1000), 4096));
	ck_assert(decoder_is_complete(decoder) && slice_equal(buffer_slice(&out), text));
	ck_assert_uint_ge(decoder_size(decoder), _i >= FORMAT_ZSTD ? MIB / 2 : 32 * 1024);
}

START_TEST(a_truncated_body_is_not_complete)
{
	struct slice packed = compressed(&arena, _i, words(600));

	for (size_t length = 0; length < packed.length; length++) {
		begin(format_coding(_i), DECODER_STRICT);
		ck_assert(feed(slice_head(packed, length), 4096) && !decoder_is_complete(decoder));
	}
}

START_TEST(trailing_garbage_fails)
{
	begin(format_coding(_i), DECODER_STRICT);
	assert_fails(joined(compressed(&arena, _i, SLICE("text")), SLICE("garbage")), "its body");
	assert_slice(buffer_slice(&out), "text");
}

START_TEST(only_gzip_and_zstd_may_be_joined)
{
	struct slice both =
		joined(compressed(&arena, _i, SLICE("one ")), compressed(&arena, _i, SLICE("two")));

	if (_i == FORMAT_GZIP || _i == FORMAT_ZSTD) {
		assert_decodes(format_coding(_i), both, SLICE("one two"));
	} else {
		begin(format_coding(_i), DECODER_STRICT);
		assert_fails(both, "goes on after the end");
	}
}

START_TEST(skippable_frames_are_skipped)
{
	struct slice skipped = SLICE("\x53\x2a\x4d\x18\x04\0\0\0note");
	struct slice frame = compressed(&arena, FORMAT_ZSTD, SLICE("text"));

	assert_decodes(CODING_ZSTD, joined(joined(skipped, frame), skipped), SLICE("text"));
}

START_TEST(part_of_a_zstd_block_is_pending)
{
	struct slice frame = compressed(&arena, FORMAT_ZSTD, words(600));

	begin(CODING_ZSTD, DECODER_LENIENT);
	ck_assert(feed(joined(frame, slice_head(frame, 40)), 600));
	ck_assert_uint_eq(decoder_pending(decoder), 40);
}

START_TEST(windows_are_capped)
{
	/* The sixth byte is the window: 8 MiB, and an eighth more. One raw block follows. */
	assert_decodes(CODING_ZSTD, SLICE("\x28\xb5\x2f\xfd\0\x68\x09\0\0z"), SLICE("z"));
	begin(CODING_ZSTD, DECODER_LENIENT);
	assert_fails(SLICE("\x28\xb5\x2f\xfd\0\x69\x09\0\0z"), "window over 8 MiB");
	/* The magic number of zstd 0.7, whose decoder has no cap. */
	begin(CODING_ZSTD, DECODER_LENIENT);
	assert_fails(SLICE("\x27\xb5\x2f\xfd\0\x88\x40\0\x01z\xc0\0\0"), "not valid zstd");
	/* Empty brotli streams with a window of 16 MiB, and with the extension's 1 GiB. */
	assert_decodes(CODING_BROTLI, SLICE("\x3f"), SLICE(""));
	begin(CODING_BROTLI, DECODER_LENIENT);
	assert_fails(SLICE("\x11\xde"), "not valid brotli");
}

START_TEST(a_bomb_is_stopped_unless_it_is_deflate)
{
	struct slice packed = compressed(&arena, _i, zeros((size_t)48 * MIB));

	begin(format_coding(_i), DECODER_LENIENT);
	if (_i < FORMAT_ZSTD) {
		ck_assert(feed(packed, MIB) && decoder_is_complete(decoder));
		return;
	}
	assert_fails(packed, "expands to over");
	ck_assert_uint_ge(buffer_length(&out), (size_t)32 * MIB);
	ck_assert_uint_lt(decoder_size(decoder), (size_t)17 * MIB);
}

START_TEST(only_an_answer_may_mistake_gzip_and_deflate)
{
	enum content_coding other = _i == FORMAT_GZIP ? CODING_DEFLATE : CODING_GZIP;
	struct slice packed = compressed(&arena, _i, SLICE("text"));

	begin(other, DECODER_LENIENT);
	ck_assert(feed(packed, 4096) && decoder_is_complete(decoder));
	begin(other, DECODER_STRICT);
	assert_fails(packed, "is not valid");
}

START_TEST(a_request_that_is_both_zlib_and_raw_deflate_fails)
{
	/* As zlib, a stored block of 0xfefe bytes starts here; as raw deflate, one of 0x0101. */
	struct slice start = SLICE("\x78\x01\x01\xfe\xfe\x01\x01");

	for (size_t cut = 0; cut < 5; cut++) {
		begin(CODING_DEFLATE, DECODER_STRICT);
		ck_assert(feed(slice_head(start, cut), 4096));
		assert_fails(slice_skip(start, cut), "both as zlib");
	}
	begin(CODING_DEFLATE, DECODER_LENIENT);
	ck_assert(feed(start, 4096));
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_loop_test(tests, any_cut_and_step_give_the_same, 0, FORMAT_COUNT);
	tcase_add_loop_test(tests, a_long_body_of_many_blocks, 0, FORMAT_COUNT);
	tcase_add_loop_test(tests, a_truncated_body_is_not_complete, 0, FORMAT_COUNT);
	tcase_add_loop_test(tests, trailing_garbage_fails, 0, FORMAT_COUNT);
	tcase_add_loop_test(tests, only_gzip_and_zstd_may_be_joined, 0, FORMAT_COUNT);
	tcase_add_test(tests, skippable_frames_are_skipped);
	tcase_add_test(tests, part_of_a_zstd_block_is_pending);
	tcase_add_test(tests, windows_are_capped);
	tcase_add_loop_test(tests, a_bomb_is_stopped_unless_it_is_deflate, 0, FORMAT_COUNT);
	tcase_add_loop_test(tests, only_an_answer_may_mistake_gzip_and_deflate, 0, FORMAT_ZSTD);
	tcase_add_test(tests, a_request_that_is_both_zlib_and_raw_deflate_fails);
}
