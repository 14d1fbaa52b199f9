#include "daemon/wire/http2/http2_head.h"
#include "tests/unit/daemon/fixture.h"

#define GET ":method=GET|:scheme=https|:authority=a.test|"
#define MORE false
#define ALL true

/* "name=value|name=value" */
static struct http2_block block_of(struct slice text, bool is_all, struct arena *arena)
{
	struct http2_block block = {{ARENA_NEW(arena, struct field, text.length), 0}, is_all};

	while (text.length) {
		struct field *field = &block.fields.items[block.fields.count++];
		slice_cut(&text, '|', &field->value);
		slice_cut(&field->value, '=', &field->name);
	}
	return block;
}

/* Its body and the fields that would be sent on; or the reason. */
static void describe(struct buffer *out, const struct message *message,
                     const struct failure *failure, struct arena *arena)
{
	static const char *const bodies[] = {"none", "sized", "streamed", "unmarked"};

	if (failure) {
		buffer_add_text(out, reason_info(failure->reason)->name);
		return;
	}
	struct fields fields = http2_format_head(message, arena);
	buffer_add_text(out, bodies[message->body]);
	fixture_list_fields(out, &fields);
}

#define SENT " :method=GET :scheme=https :authority=a.test :path=/"

static const struct {
	struct slice text;
	bool is_all;
	const char *expected;
} requests[] = {
	{SLICE_INIT(GET ":path=/a%2f?b|x= 1 "), ALL, "none" SENT "a%2f?b x=1"},
	{SLICE_INIT(GET ":path=/"), MORE, "streamed" SENT},
	{SLICE_INIT(GET ":path=/|content-length=5"), MORE, "sized" SENT " content-length=5"},
	{SLICE_INIT(GET ":path=/|content-length=0"), MORE, "none" SENT " content-length=0"},
	{SLICE_INIT(":method=GET|:path=/|host=a.test"), ALL, "none" SENT},
	{SLICE_INIT(GET ":path=/|cookie=a|x=1|cookie=b"), ALL, "none" SENT " cookie=a; b x=1"},
	{SLICE_INIT(GET ":path=/|te=trailers|upgrade=websocket"), ALL, "none" SENT " te=trailers"},
	{SLICE_INIT(GET ":path=/|proxy-authorization=a"), ALL, "none" SENT},
	{SLICE_INIT(":method=GET|:path=/"), ALL, "malformed"},
	{SLICE_INIT(":method=GET /a|:authority=a.test|:path=/"), ALL, "malformed"},
	{SLICE_INIT(":authority=a.test|:path=/"), ALL, "malformed"},
	{SLICE_INIT(GET), ALL, "malformed"},
	{SLICE_INIT(GET ":path=?a"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=*"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/ HTTP/1.1"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/\r\n"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/|x=1\n"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/|x=1\0"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/|x y=1"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/|=1"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/|transfer-encoding=chunked"), MORE, "malformed"},
	{SLICE_INIT(GET ":path=/|connection=close"), ALL, "malformed"},
	{SLICE_INIT(GET ":path=/|content-length=1|content-length=1"), MORE, "malformed"},
};

START_TEST(requests_are_read_and_written)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
	struct http2_block block = block_of(requests[_i].text, requests[_i].is_all, &arena);
	struct message request = {0};
	struct failure failure;
	bool valid = http2_parse_request(&block, &arena, &request, &failure);

	describe(&out, &request, valid ? NULL : &failure, &arena);
	assert_slice(buffer_slice(&out), requests[_i].expected);
}
END_TEST

static const struct {
	const char *method, *text;
	bool is_all;
	const char *expected;
} responses[] = {
	{"GET", ":status=200|x=1 |keymoat-reason=denied", ALL, "none :status=200 x=1"},
	{"GET", ":status=200", MORE, "streamed :status=200"},
	{"GET", ":status=200|content-length=5", MORE, "sized :status=200 content-length=5"},
	{"GET", ":status=200|content-length=5", ALL, "sized :status=200 content-length=5"},
	{"GET", ":status=200|content-length=0", MORE, "streamed :status=200"},
	{"HEAD", ":status=200|content-length=5", MORE, "none :status=200 content-length=5"},
	{"GET", ":status=304|content-length=5", ALL, "none :status=304 content-length=5"},
	{"GET", ":status=204|content-length=0", ALL, "none :status=204"},
	{"GET", ":status=103|link=a", MORE, "none :status=103 link=a"},
	{"GET", "x=1", ALL, "malformed"},
	{"GET", ":status=099", ALL, "malformed"},
	{"GET", ":status=2000", ALL, "malformed"},
	{"GET", ":status=200|x=1\r", ALL, "malformed"},
	{"GET", ":status=200|transfer-encoding=chunked", MORE, "malformed"},
};

START_TEST(responses_are_read_and_written)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
	struct http2_block block = block_of(slice_of(responses[_i].text), responses[_i].is_all, &arena);
	struct message response = {0};
	struct failure failure;
	bool valid =
		http2_parse_response(&block, slice_of(responses[_i].method), &arena, &response, &failure);

	describe(&out, &response, valid ? NULL : &failure, &arena);
	assert_slice(buffer_slice(&out), responses[_i].expected);
}
END_TEST

START_TEST(trailers_cannot_change_a_head)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct http2_block block = block_of(SLICE("host=b|grpc-status=0|cookie=a"), ALL, &arena);
	struct fields trailers = {0};
	struct failure failure;

	ck_assert(http2_parse_trailers(&block, &arena, &trailers, &failure));
	ck_assert_uint_eq(trailers.count, 1);
	assert_slice(trailers.items[0].name, "grpc-status");
	block = block_of(SLICE(":path=/"), ALL, &arena);
	ck_assert(!http2_parse_trailers(&block, &arena, &(struct fields){0}, &failure));
}
END_TEST

/* A head's count includes the Host that HTTP/1 would have. */
START_TEST(fields_are_counted)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer text = buffer_growing(2000);
	struct failure failure;

	fixture_repeat(&text, "x=1|", (size_t)_i);
	struct http2_block block = block_of(buffer_slice(&text), ALL, &arena);
	ck_assert(http2_parse_trailers(&block, &arena, &(struct fields){0}, &failure) ==
	          (_i <= REQUEST_FIELDS_MAX));
	buffer_add_text(&text, GET ":path=/");
	block = block_of(buffer_slice(&text), ALL, &arena);
	ck_assert(http2_parse_request(&block, &arena, &(struct message){0}, &failure) ==
	          (_i < REQUEST_FIELDS_MAX));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, requests_are_read_and_written, requests);
	unit_add_rows(tests, responses_are_read_and_written, responses);
	tcase_add_test(tests, trailers_cannot_change_a_head);
	tcase_add_loop_test(tests, fields_are_counted, REQUEST_FIELDS_MAX - 1, REQUEST_FIELDS_MAX + 2);
}
