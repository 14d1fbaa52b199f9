/*
 * Fuzzes the body filters: the scrubbers, the signer of AWS chunks, and the token meter. Their
 * output must not depend on how the input is split. No scrubber may let the key out, and neither
 * masking nor signing may change a body's length.
 */
#include "broker/aws/sigv4.h"
#include "broker/scrub/scrub.h"
#include "daemon/inspect/usage/usage_body.h"
#include "tests/fuzz/secret.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	ZLIB_ROOM = 128 * 1024
};

static const struct scanner *the_scanner(void)
{
	static struct scanner *scanner;

	return scanner ? scanner : (scanner = scanner_new(&SLICE(SECRET), 1));
}

static void check_mask(struct slice input)
{
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer();
	bool found = false;

	fuzz_filter(scrub_plain_new(the_scanner(), &found), input, false, whole);
	fuzz_filter(scrub_plain_new(the_scanner(), &found), input, true, pieced);
	REQUIRE(fuzz_same(whole, pieced) && buffer_length(whole) == input.length);
	REQUIRE(!secret_shows(buffer_slice(whole)));
	REQUIRE(found != slice_equal(buffer_slice(whole), input));
}

static void check_grpc(struct slice input)
{
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer();
	bool found = false;

	fuzz_filter(scrub_grpc_new(the_scanner(), &found), input, false, whole);
	fuzz_filter(scrub_grpc_new(the_scanner(), &found), input, true, pieced);
	REQUIRE(fuzz_same(whole, pieced) && buffer_length(whole) == input.length);

	struct reader sent = reader_of(input);
	while (sent.rest.length >= 5) {
		uint64_t length = reader_number(&sent, 5) & UINT32_MAX;
		struct slice passed = slice_skip(buffer_slice(whole), input.length - sent.rest.length);
		REQUIRE(!secret_shows(slice_head(passed, length)));
		reader_bytes(&sent, size_min(length, sent.rest.length));
	}
}

/* Inflates as much as a client could, as gzip, zlib or raw deflate, and looks for the key. */
static void require_nothing_inflates(struct slice bytes, int window_bits)
{
	static unsigned char room[ZLIB_ROOM];
	z_stream stream = {.next_in = (const Bytef *)bytes.data,
	                   .avail_in = (uInt)bytes.length,
	                   .next_out = room,
	                   .avail_out = sizeof room};

	REQUIRE(inflateInit2(&stream, window_bits) == Z_OK);
	inflate(&stream, Z_SYNC_FLUSH);
	REQUIRE(!secret_shows(slice_make(room, stream.total_out)));
	inflateEnd(&stream);
}

static void check_compressed(struct slice input)
{
	struct buffer *out = fuzz_buffer();
	bool found = false;
	enum reason reason =
		fuzz_filter(scrub_compressed_new(the_scanner(), CODING_GZIP, &found), input, true, out);

	REQUIRE(slice_starts_with(input, buffer_slice(out)) && !secret_shows(buffer_slice(out)));
	REQUIRE(reason != REASON_NONE || buffer_length(out) == input.length);
	require_nothing_inflates(buffer_slice(out), MAX_WBITS + 32);
	require_nothing_inflates(buffer_slice(out), -MAX_WBITS);
}

static void check_chunks(struct slice input)
{
	static const struct sigv4_key key;
	const struct sigv4_signer signer = {
		&key, {SLICE("20270115"), SLICE("eu-west-1"), SLICE("s3")}, SLICE("20270115T080000Z")};
	struct sigv4_hex seed = sigv4_hash(SLICE(""));
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer();
	bool has_trailer = fuzz_holds(input, SLICE("x-amz"));
	enum reason reason =
		fuzz_filter(sigv4_chunks_new(&signer, &seed, has_trailer), input, false, whole);

	REQUIRE(fuzz_filter(sigv4_chunks_new(&signer, &seed, has_trailer), input, true, pieced) ==
	        reason);
	REQUIRE(fuzz_same(whole, pieced));
	REQUIRE(reason != REASON_NONE || buffer_length(whole) == input.length);
}

static void read_piece(struct usage_body *body, struct slice piece)
{
	if (!usage_body_is_compressed(body))
		usage_body_read_answer(body, piece);
	else
		while (usage_body_step_answer(body, &piece))
			continue;
}

/* The input is a letter for the format, a request, and its response. Counts must never shrink. */
static struct tokens meter(struct slice input, bool in_pieces)
{
	struct slice letter = fuzz_part(&input), request = fuzz_part(&input);
	struct field coding = {SLICE("Content-Encoding"), SLICE("gzip")};
	struct message response = {.status = slice_has(letter, 'w') ? 101 : 200,
	                           .fields = {&coding, slice_has(letter, 'z')},
	                           .body = BODY_STREAMED};
	SCOPED(usage_body_release) struct usage_body body = {.usage.now = 1};
	struct tokens before = {0};

	body.usage.is_session = response.status == 101;
	body.usage.format = slice_has(letter, 'a')   ? METER_ANTHROPIC
	                    : slice_has(letter, 'b') ? METER_BEDROCK
	                    : slice_has(letter, 'g') ? METER_GEMINI
	                                             : METER_OPENAI;
	for (size_t count; request.length; request = slice_skip(request, count)) {
		count = fuzz_arrival(request.length, in_pieces);
		usage_body_read_request(&body, fuzz_copy(slice_head(request, count)));
	}
	usage_body_begin_answer(&body, &response);
	for (size_t count; input.length; input = slice_skip(input, count)) {
		count = fuzz_arrival(input.length, in_pieces);
		read_piece(&body, fuzz_copy(slice_head(input, count)));
		struct tokens now = usage_so_far(&body.usage);
		REQUIRE(now.input >= before.input && now.output >= before.output);
		before = now;
	}
	usage_finish(&body.usage, true);
	REQUIRE(body.usage.settled.input >= before.input && body.usage.settled.output >= before.output);
	/* An estimate depends on the split, since it counts whole pieces after damage. */
	return body.usage.is_estimated ? (struct tokens){0} : body.usage.settled;
}

static void check_meter(struct slice input)
{
	struct tokens whole = meter(input, false), pieced = meter(input, true);

	REQUIRE(whole.input == pieced.input && whole.output == pieced.output);
}

/* The first byte chooses the filter. */
void fuzz_one(struct slice input)
{
	if (slice_take_prefix(&input, SLICE("g")))
		check_grpc(secret_spell(input));
	else if (slice_take_prefix(&input, SLICE("z")))
		check_compressed(input);
	else if (slice_take_prefix(&input, SLICE("s")))
		check_chunks(input);
	else if (slice_take_prefix(&input, SLICE("m")))
		check_meter(input);
	else
		check_mask(secret_spell(input));
}
