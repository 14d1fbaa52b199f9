/*
 * Fuzzes the search for leaks, with the pack parser and the other readers of a body. A body must
 * have a leak or none, and get the same masks, for any split. Masking keeps the length, and a plain
 * body is held back by a number of bytes that its content does not change.
 */
#include "daemon/inspect/leak/leak_body.h"
#include "tests/fuzz/fuzz.h"

enum {
	TEXT_MAX = 256 * 1024
};

static bool is_exempt(const struct leaks *leaks, struct slice name)
{
	(void)leaks;
	(void)name;
	return false;
}

/* False if the body is unreadable, or expands too far for a quick run. */
static bool search(struct leaks *leaks, const struct message *request, struct slice input,
                   bool in_pieces, struct buffer *masked)
{
	SCOPED(leak_body_release) struct leak_body body = {0};
	enum leak_step step = LEAK_NEEDS_INPUT;

	leak_body_init(&body, leaks, request);
	body.search.masked = leak_body_is_plain(&body) ? masked : NULL;
	for (size_t count; input.length && step == LEAK_NEEDS_INPUT; input = slice_skip(input, count)) {
		count = fuzz_arrival(input.length, in_pieces);
		struct slice piece = fuzz_copy(slice_head(input, count));

		buffer_add(masked, piece);
		do {
			uint64_t length = body.search.length, cleared = body.cleared;
			step = leak_body_step(&body, &piece);
			REQUIRE(body.search.length - length <= GIT_PACK_STEP_MAX);
			REQUIRE(cleared <= body.cleared && body.cleared <= body.taken);
		} while ((step == LEAK_HAS_MORE || step == LEAK_MESSAGE_ENDS) &&
		         body.search.length < TEXT_MAX);
		REQUIRE(step != LEAK_NEEDS_INPUT || piece.length == 0);
		REQUIRE(!leak_body_is_plain(&body) ||
		        body.taken - body.cleared == size_min(body.taken, LEAK_HELD_BACK));
	}
	return step == LEAK_NEEDS_INPUT && leak_body_end(&body);
}

/* The first byte chooses the kind of body. */
void fuzz_one(struct slice input)
{
	if (input.length == 0)
		return;

	struct field gzip = {SLICE("Content-Encoding"), SLICE("gzip")};
	const struct message request = {
		.path = input.data[0] & 1 ? SLICE("/a/git-receive-pack") : SLICE("/"),
		.fields = {&gzip, input.data[0] >> 1 & 1},
		.websocket = input.data[0] & 4,
	};
	struct leaks whole = {&fuzz_arena, .is_exempt = is_exempt}, pieced = whole;
	struct buffer *masked = fuzz_buffer(), *masked_in_pieces = fuzz_buffer();
	bool is_readable = search(&whole, &request, slice_skip(input, 1), false, masked);

	if (!search(&pieced, &request, slice_skip(input, 1), true, masked_in_pieces) || !is_readable)
		return;
	REQUIRE(buffer_length(masked) == input.length - 1);
	REQUIRE((whole.count == 0) == (pieced.count == 0));
	REQUIRE(fuzz_same(masked, masked_in_pieces));
}
