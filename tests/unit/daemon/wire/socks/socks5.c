#include "daemon/wire/socks/socks5.h"
#include "tests/unit/daemon/fixture.h"

static enum progress greeting(struct reader *input, struct buffer *out)
{
	struct slice methods = {0};
	enum progress progress = socks5_parse_greeting(input, &methods);

	buffer_add(out, methods);
	return progress;
}

static enum progress login(struct reader *input, struct buffer *out)
{
	struct slice user = {0}, password = {0};
	enum progress progress = socks5_parse_login(input, &user, &password);

	buffer_format(out, "%.*s:%.*s", SLICE_ARGS(user), SLICE_ARGS(password));
	return progress;
}

static enum progress request(struct reader *input, struct buffer *out)
{
	struct socks5_request read = {0};
	enum progress progress = socks5_parse_request(input, &read);

	host_format_authority(out, &read.host, read.port);
	buffer_add_text(out, read.is_connect ? "" : " other");
	return progress;
}

/* Each input ends with the byte that decides the result. */
static const struct {
	enum progress (*parse)(struct reader *input, struct buffer *out);
	struct slice input;
	const char *expected; /* NULL if it is invalid */
} rows[] = {
	{greeting, SLICE_INIT("\5\2\1\2"), "\1\2"},
	{greeting, SLICE_INIT("\5\0"), ""},
	{greeting, SLICE_INIT("\4"), NULL},
	{login, SLICE_INIT("\1\2me\5token"), "me:token"},
	{login, SLICE_INIT("\1\0\0"), ":"},
	{login, SLICE_INIT("\5"), NULL},
	{request, SLICE_INIT("\5\1\0\3\7A.Test.\1\xbb"), "a.test:443"},
	{request, SLICE_INIT("\5\1\0\1\x7f\0\0\1\xff\xff"), "127.0.0.1:65535"},
	{request, SLICE_INIT("\5\1\0\4\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\1"), "[::1]:1"},
	{request, SLICE_INIT("\5\1\0\3\3::1\0\1"), "[::1]:1"},
	{request, SLICE_INIT("\5\2\0\3\1a\0\1"), "a:1 other"},
	{request, SLICE_INIT("\5\3\0\1\0\0\0\0\0\0"), "0.0.0.0 other"},
	{request, SLICE_INIT("\5\1\0\3\1a\0\0"), NULL},
	{request, SLICE_INIT("\5\1\0\3\0"), NULL},
	{request, SLICE_INIT("\5\1\0\3\3a\0b"), NULL},
	{request, SLICE_INIT("\5\1\0\3\3a:1"), NULL},
	{request, SLICE_INIT("\5\1\0\2"), NULL},
	{request, SLICE_INIT("\5\1\1"), NULL},
	{request, SLICE_INIT("\4"), NULL},
};

START_TEST(messages_settle_with_their_last_byte)
{
	for (size_t length = 0; length <= rows[_i].input.length; length++) {
		SCOPED(memory_release) char *bytes = fixture_prefix(rows[_i].input, length);
		SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
		struct reader input = reader_of(slice_make(bytes, length));
		enum progress progress = rows[_i].parse(&input, &out);

		if (length < rows[_i].input.length) {
			ck_assert_int_eq(progress, PARSE_INCOMPLETE);
		} else if (rows[_i].expected) {
			ck_assert(progress == PARSE_DONE && reader_finished(&input));
			assert_slice(buffer_slice(&out), rows[_i].expected);
		} else {
			ck_assert_int_eq(progress, PARSE_INVALID);
		}
	}
}

static const struct {
	enum reason reason;
	uint8_t code;
} replies[] = {
	{REASON_NONE, 0},           {REASON_MALFORMED, 1},       {REASON_AUDIT_UNAVAILABLE, 1},
	{REASON_NOT_ALLOWED, 2},    {REASON_PRIVATE_ADDRESS, 2}, {REASON_OVER_BUDGET, 2},
	{REASON_RESOLVE_FAILED, 4}, {REASON_ORIGIN_TIMEOUT, 4},  {REASON_CONNECT_FAILED, 5},
};

START_TEST(replies_give_a_code_and_no_address)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);
	const uint8_t expected[10] = {5, replies[_i].code, 0, 1};

	socks5_write_reply(&out, replies[_i].reason);
	assert_bytes(&out, slice_make(expected, sizeof expected));
}

START_TEST(other_answers_are_exact)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);

	socks5_write_method(&out, SOCKS5_NO_METHOD);
	socks5_write_login(&out, true);
	socks5_write_login(&out, false);
	socks5_write_unsupported(&out);
	assert_bytes(&out, SLICE("\5\xff\1\0\1\1\5\7\0\1\0\0\0\0\0\0"));
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, messages_settle_with_their_last_byte, rows);
	unit_add_rows(tests, replies_give_a_code_and_no_address, replies);
	tcase_add_test(tests, other_answers_are_exact);
}
