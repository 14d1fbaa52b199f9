/*
 * Fuzzes WebSocket frames. In both directions, the output must not depend on how the input is
 * split. An origin's frames must keep their boundaries, and no message may contain the key. A
 * client's text must be written as it was read.
 */
#include "daemon/wire/websocket/websocket_messages.h"
#include "daemon/worker/secrets/websocket_filters.h"
#include "tests/fuzz/secret.h"

/* Parses an origin's frames independently of frames_step(). */
static void check_messages(struct slice sent, struct slice passed)
{
	struct reader reader = reader_of(passed);
	struct buffer *message = fuzz_buffer();

	while (reader.rest.length >= 2) {
		struct slice start = reader.rest;
		uint64_t first = reader_number(&reader, 1), length = reader_number(&reader, 1);
		if (length >= 126)
			length = reader_number(&reader, length == 126 ? 2 : 8);
		REQUIRE(!reader.failed);
		REQUIRE(slice_starts_with(slice_skip(sent, passed.length - start.length),
		                          slice_head(start, start.length - reader.rest.length)));

		struct slice payload = reader_bytes(&reader, size_min(length, reader.rest.length));
		bool is_control = first & FRAME_FIRST_CONTROL;
		if (!is_control)
			buffer_add(message, payload);
		REQUIRE(!secret_shows(is_control ? payload : buffer_slice(message)));
		if (!is_control && (first & 0x80))
			buffer_release(message);
	}
}

static void check_origin(struct slice input)
{
	static struct scanner *scanner;
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer();
	bool found = false;

	if (!scanner)
		scanner = scanner_new(&SLICE(SECRET), 1);
	REQUIRE(fuzz_filter(websocket_scrub_new(scanner, &found), input, false, whole) ==
	        fuzz_filter(websocket_scrub_new(scanner, &found), input, true, pieced));
	REQUIRE(fuzz_same(whole, pieced));
	REQUIRE(found || slice_starts_with(input, buffer_slice(whole)));
	check_messages(input, buffer_slice(whole));
}

static enum reason write_anew(struct messages *messages, struct buffer *out)
{
	frames_write_text(out, (const uint8_t[]){1, 2, 3, 4}, buffer_slice(&messages->text));
	return REASON_NONE;
}

static enum reason read_client(struct slice input, bool in_pieces, struct buffer *out)
{
	SCOPED(messages_release) struct messages messages = messages_new(true);
	enum reason reason = REASON_NONE;

	while (input.length && reason == REASON_NONE) {
		size_t count = fuzz_arrival(input.length, in_pieces);
		reason = messages_feed(&messages, fuzz_copy(slice_head(input, count)), write_anew, out);
		input = slice_skip(input, count);
	}
	return reason;
}

static void check_client(struct slice input)
{
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer(), *again = fuzz_buffer();

	REQUIRE(read_client(input, false, whole) == read_client(input, true, pieced));
	REQUIRE(fuzz_same(whole, pieced));
	REQUIRE(read_client(buffer_slice(whole), false, again) == REASON_NONE);
	REQUIRE(fuzz_same(whole, again));
}

void fuzz_one(struct slice input)
{
	check_origin(secret_spell(input));
	check_client(input);
}
