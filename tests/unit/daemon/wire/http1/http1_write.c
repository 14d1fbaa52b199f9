#include "daemon/wire/http1/http1_write.h"
#include "tests/unit/daemon/fixture.h"

#define PUT "PUT / HTTP/1.1\r\nHost: a\r\n"

static struct field one_field[] = {{SLICE_INIT("A"), SLICE_INIT("1")}};

static const struct {
	const char *read, *written;
} requests[] = {
	{"GET http://a?b HTTP/1.0\r\nx-A:1 \r\nHOST: a\r\nx-A: 2\r\n\r\n",
     "GET /?b HTTP/1.1\r\nHost: a\r\nx-A: 1\r\nx-A: 2\r\n\r\n"},
	{PUT "content-length: 007\r\nA: 1\r\n\r\n", PUT "A: 1\r\nContent-Length: 7\r\n\r\n"},
	{PUT "Content-Length: 0\r\n\r\n", PUT "Content-Length: 0\r\n\r\n"},
	{PUT "transfer-encoding:\tChunked\r\n\r\n", PUT "Transfer-Encoding: chunked\r\n\r\n"},
	{PUT "TE: gzip, Trailers\r\n\r\n", PUT "TE: trailers\r\nConnection: TE\r\n\r\n"},
	{PUT "Proxy-Authorization: x\r\nConnection: close, B\r\nB: 1\r\n\r\n", PUT "\r\n"},
};

START_TEST(requests_are_written_afresh)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
	struct message request = fixture_request(requests[_i].read, &arena);

	http1_write_request(&out, &request, &(struct http1_route){0});
	assert_slice(buffer_slice(&out), requests[_i].written);
	ck_assert(!out.sensitive);
	request.holds_secret = true;
	http1_write_request(&out, &request, &(struct http1_route){0});
	ck_assert(out.sensitive);
}

static const struct {
	bool has_length, chunked;
	const char *connection, *written;
} responses[] = {
	{false, false, "close", "HTTP/1.1 200 \r\nA: 1\r\nConnection: close\r\n\r\n"},
	{true, false, NULL, "HTTP/1.1 200 \r\nA: 1\r\nContent-Length: 5000000000\r\n\r\n"},
	{true, true, NULL, "HTTP/1.1 200 \r\nA: 1\r\nTransfer-Encoding: chunked\r\n\r\n"},
};

START_TEST(responses_have_one_framing)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
	struct message response = {
		.status = 200,
		.fields = {one_field, 1},
		.has_length = responses[_i].has_length,
		.length = 5000000000,
	};

	http1_write_response(&out, &response, responses[_i].chunked, responses[_i].connection);
	assert_slice(buffer_slice(&out), responses[_i].written);
}

static const size_t sizes[] = {1, 15, 16, 255, 256, 4096, 65536};

START_TEST(chunks_carry_their_size)
{
	SCOPED(buffer_release) struct buffer data = buffer_growing(1 << 17);
	SCOPED(buffer_release) struct buffer out = buffer_growing(1 << 17);

	fixture_repeat(&data, "x", sizes[_i]);
	http1_write_body(&out, true, buffer_slice(&data));
	SCOPED(memory_release)
	char *expected = memory_format("%zx\r\n%s\r\n", sizes[_i], buffer_text(&data));
	assert_slice(buffer_slice(&out), expected);
}

START_TEST(only_the_last_chunk_ends_a_body)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);

	http1_write_body(&out, false, SLICE("plain"));
	http1_write_body(&out, true, SLICE(""));
	http1_write_last_chunk(&out, &(struct fields){one_field, 1});
	assert_slice(buffer_slice(&out), "plain0\r\nA: 1\r\n\r\n");
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, requests_are_written_afresh, requests);
	unit_add_rows(tests, responses_have_one_framing, responses);
	unit_add_rows(tests, chunks_carry_their_size, sizes);
	tcase_add_test(tests, only_the_last_chunk_ends_a_body);
}
