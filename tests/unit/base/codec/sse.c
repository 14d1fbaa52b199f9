#include "base/codec/sse.h"
#include "base/buffer.h"
#include "tests/unit/unit.h"

#define MARK "\xef\xbb\xbf"

/* `read` has the data, with ; where its line ends, ~ where another ends, and | after an event. */
static const struct {
	const char *stream, *read;
} streams[] = {
	{"data: a\n\n", " a;|"},
	{"event: x\r\ndata:a\r\ndata:b\r\n\r\n", "~a;b;|"},
	{"data:a\r\rdata:b\n\r\n", "a;|b;|"},
	{": data:a\n\n", "~|"},
	{"data:\n\n\n", ";||"},
	{"data:data:a", "data:a"},
	{"dat\ndata\ndatax:a\n data:a\nDATA:a\n", "~~~~~"},
	{"\ndata:a\n", "|a;"},
	{MARK "data:a\n" MARK "data:b\n", "a;~"},
	{MARK "\n", "|"},
	{MARK MARK "data:a\n", "~"},
	{"\xef"
     "data:a\ndata:b\n",
     "~b;"},
};

static void describe(struct buffer *out, struct sse_reader *reader, struct slice input)
{
	static const char *const marks[SSE_LINE_FEED + 1] = {
		[SSE_DATA_END] = ";", [SSE_OTHER_END] = "~", [SSE_EVENT_END] = "|"};

	while (input.length) {
		struct slice before = input;
		struct sse_piece piece = sse_reader_next(reader, &input);

		ck_assert_uint_gt(piece.bytes.length, 0);
		ck_assert_ptr_eq(piece.bytes.data, before.data);
		ck_assert_uint_eq(piece.bytes.length + input.length, before.length);
		buffer_add(out, piece.token == SSE_DATA ? piece.bytes : slice_of(marks[piece.token]));
	}
}

START_TEST(a_stream_reads_the_same_in_pieces_of_any_size)
{
	struct slice stream = slice_of(streams[_i].stream);

	for (size_t step = 1; step <= stream.length; step++) {
		SCOPED(buffer_release) struct buffer read = buffer_growing(100);
		struct sse_reader reader = {0};

		for (size_t at = 0; at < stream.length; at += step)
			describe(&read, &reader, slice_head(slice_skip(stream, at), step));
		assert_slice(buffer_slice(&read), streams[_i].read);
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_stream_reads_the_same_in_pieces_of_any_size, streams);
}
