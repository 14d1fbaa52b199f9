#include "daemon/wire/http1/http1_body.h"
#include "tests/unit/daemon/fixture.h"

#define NOT_HEX "!a chunk's size is not a hexadecimal number"

/* The data and trailers, then "$" and what is left at the end, or "!" and a failure's cause. */
static const struct {
	enum body body; /* a sized one has five bytes */
	const char *input, *expected;
} rows[] = {
	{BODY_NONE, "next", "$next"},
	{BODY_SIZED, "hell", "hell"},
	{BODY_SIZED, "hello", "hello$"},
	{BODY_SIZED, "hellonext", "hello$next"},
	{BODY_UNMARKED, "0\r\n\r\n", "0\r\n\r\n"},
	{BODY_STREAMED, "0\r\n\r\nnext", "$next"},
	{BODY_STREAMED, "1\r\na\r\n00A\r\n0\r\n\r\n56789\r\n000\r\n\r\n", "a0\r\n\r\n56789$"},
	{BODY_STREAMED, "1;a=\"b;c\"\r\nx\r\n0;d\r\n\r\n", "x$"},
	{BODY_STREAMED, "1\r\nx\r\n0\r\nA: 1\r\nB:\r\n\r\nnext", "x A=1 B=$next"},
	{BODY_STREAMED,
     "0\r\nHost: b\r\nContent-Length: 1\r\nAuthorization: c\r\nX_HTTP_Method: PUT\r\nA: 1\r\n\r\n",
     " A=1$"},
	{BODY_STREAMED, "1\r\nx\r\n0\r\n\r", "x"},
	{BODY_STREAMED, "7fffffffffffffff\r\nx", "x"},
	{BODY_STREAMED, "8000000000000000\r\nx", NOT_HEX},
	{BODY_STREAMED, "10000000000000001\r\nx", NOT_HEX},
	{BODY_STREAMED, "\r\n", NOT_HEX},
	{BODY_STREAMED, "0x1\r\nx", NOT_HEX},
	{BODY_STREAMED, "-1\r\nx", NOT_HEX},
	{BODY_STREAMED, " 1\r\nx", NOT_HEX},
	{BODY_STREAMED, "1;a\rb\r\nx", NOT_HEX},
	{BODY_STREAMED, "1;a\nx", "!a chunk's size ends without a carriage return"},
	{BODY_STREAMED, "1\r\nxy\r\n", "x!a chunk is longer than its size"},
	{BODY_STREAMED, "1\r\nx\n0\r\n\r\n", "x!a chunk is longer than its size"},
	{BODY_STREAMED, "1\r\nx\r0\r\n\r\n", "x!a chunk is longer than its size"},
	{BODY_STREAMED, "0\r\n\n", "!a line ends without a carriage return"},
	{BODY_STREAMED, "0\r\nA\r\n\r\n", "!a field has no colon"},
	{BODY_STREAMED, "0\r\n A: 1\r\n\r\n", "!a field is folded over two lines"},
};

/* The chunks of an answer. "~" follows if they were untidy. */
static const struct {
	const char *input, *expected;
} answers[] = {
	{"1\r\nx\r\n0\r\nA: 1\r\n\r\nnext", "x A=1$next"},
	{"1\nx\r\n0\r\n\r\nnext", "x$next~"},
	{"1\r\n\r\n0\r\n\r\nnext", "\r$next~"},
	{"1\r\nx\r\n0\r\n\nnext", "x$next~"},
	{" 1 \t;a\r\nx\r\n0 \r\n\r\n", "x$~"},
	{"0\r\nA : 1\r\n 2\nB\r\nC: \x01!\r\nContent-Length: x\r\n\r\n", " A=1 2 C=!$~"},
	{"1 1\r\nx", NOT_HEX},
	{"\n", NOT_HEX},
	{"1;a\rb\r\nx", NOT_HEX},
	{"1\nxy\n", "x!a chunk is longer than its size"},
	{"1\nx\r0\n\n", "x!a chunk is longer than its size"},
};

/* `have` bytes are there at first, and `step` more whenever the parser needs them. */
static void decode(const struct message *head, struct slice input, size_t have, size_t step,
                   struct buffer *out)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct http1_body body = http1_body_of(head);
	struct http1_piece piece = {0};
	struct failure failure;

	while (!piece.ended) {
		SCOPED(memory_release) char *bytes = fixture_prefix(input, have);
		if (!http1_body_step(&body, slice_make(bytes, have), &arena, &piece, &failure)) {
			ck_assert(!piece.ended && failure.reason == REASON_MALFORMED);
			buffer_format(out, "!%s", failure.cause);
			return;
		}
		buffer_add(out, piece.data);
		fixture_list_fields(out, &piece.trailers);
		if (!piece.consumed && !piece.ended && have == input.length)
			return;
		input = slice_skip(input, piece.consumed);
		have = piece.consumed ? have - piece.consumed : size_min(have + step, input.length);
	}
	buffer_format(out, "$%.*s%s", SLICE_ARGS(input), body.untidy ? "~" : "");
}

static void assert_decodes(const struct message *head, struct slice input, size_t have, size_t step,
                           const char *expected)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);

	decode(head, input, have, step, &out);
	assert_slice(buffer_slice(&out), expected);
}

static void assert_decodes_at_every_split(struct message head, const char *text,
                                          const char *expected)
{
	struct slice input = slice_of(text);

	assert_decodes(&head, input, 0, 1, expected);
	for (size_t split = 0; split <= input.length; split++)
		assert_decodes(&head, input, split, input.length, expected);
}

START_TEST(bodies_read_alike_at_every_split)
{
	assert_decodes_at_every_split((struct message){.body = rows[_i].body, .length = 5},
	                              rows[_i].input, rows[_i].expected);
}

START_TEST(the_chunks_of_an_answer_may_be_untidy)
{
	assert_decodes_at_every_split((struct message){.status = 200, .body = BODY_STREAMED},
	                              answers[_i].input, answers[_i].expected);
}

START_TEST(a_size_line_has_at_most_4096_bytes)
{
	const struct message head = {.body = BODY_STREAMED};

	for (size_t size = 4095; size <= 4097; size++) {
		SCOPED(buffer_release) struct buffer input = buffer_growing(5000);
		const char *expected = size <= 4096 ? "x" : "!a chunk's size line is over 4 KiB";

		buffer_add_text(&input, "1;");
		fixture_repeat(&input, "e", size - 4);
		buffer_add_text(&input, "\r\nx");
		assert_decodes(&head, buffer_slice(&input), 0, 1, expected);
		assert_decodes(&head, buffer_slice(&input), 0, 5000, expected);
	}
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, bodies_read_alike_at_every_split, rows);
	unit_add_rows(tests, the_chunks_of_an_answer_may_be_untidy, answers);
	tcase_add_test(tests, a_size_line_has_at_most_4096_bytes);
}
