#include "daemon/wire/dns/dns.h"
#include "tests/unit/daemon/fixture.h"

#define HEADER(flags, questions, answers, additions)                                               \
	"id" flags "\0" questions "\0" answers "\0\0\0" additions
#define PLAIN HEADER("\1\0", "\1", "\0", "\0")
#define EXTENDED HEADER("\1\0", "\1", "\0", "\1")
#define NAME "\1A\4test\0"
#define A "\0\1\0\1"
#define AAAA "\0\x1c\0\1"
#define OPT(code, version) "\0\0\x29\4\xd0" code version "\0\0"
#define EMPTY_OPT OPT("\0", "\0") "\0\0"

static const struct {
	struct slice packet;
	enum dns_code fault;
	const char *host;
} queries[] = {
	{SLICE_INIT(PLAIN NAME A), DNS_NO_ERROR, "a.test"},
	{SLICE_INIT(EXTENDED NAME A OPT("\0", "\0") "\0\6\0\x0a\0\2xy"), DNS_NO_ERROR, "a.test"},
	{SLICE_INIT(PLAIN "\0" A), DNS_NO_ERROR, ""},
	{SLICE_INIT(PLAIN "\6a.test\0" A), DNS_NO_ERROR, ""},
	{SLICE_INIT(PLAIN "\2a\0\4test\0" A), DNS_NO_ERROR, ""},
	{SLICE_INIT(PLAIN "\0011\0012\0013\0014\0" A), DNS_NO_ERROR, ""},
	{SLICE_INIT(PLAIN "\5[::1]\0" A), DNS_NO_ERROR, ""},
	{SLICE_INIT(EXTENDED NAME A OPT("\0", "\1") "\0\0"), DNS_BAD_VERSION, "a.test"},
	{SLICE_INIT(HEADER("\x28\0", "\1", "\0", "\0") NAME A), DNS_NOT_IMPLEMENTED, ""},
	{SLICE_INIT(HEADER("\1\0", "\0", "\0", "\0")), DNS_FORMAT_ERROR, ""},
	{SLICE_INIT(HEADER("\1\0", "\2", "\0", "\0") NAME A NAME A), DNS_FORMAT_ERROR, ""},
	{SLICE_INIT(HEADER("\1\0", "\1", "\1", "\0") NAME A), DNS_FORMAT_ERROR, "a.test"},
	{SLICE_INIT(HEADER("\1\0", "\1", "\0", "\2") NAME A EMPTY_OPT EMPTY_OPT), DNS_FORMAT_ERROR,
     "a.test"},
	{SLICE_INIT(EXTENDED NAME A "\0" A "\0\0\0\0\0\0"), DNS_FORMAT_ERROR, "a.test"},
	{SLICE_INIT(PLAIN "\xc0\x0c" A), DNS_FORMAT_ERROR, ""},
};

START_TEST(queries_are_read_strictly)
{
	struct dns_query query;

	ck_assert(dns_parse_query(queries[_i].packet, &query));
	ck_assert_int_eq(query.fault, queries[_i].fault);
	assert_slice(host_slice(&query.host), queries[_i].host);
}

START_TEST(a_byte_less_or_more_is_a_fault)
{
	SCOPED(buffer_release) struct buffer longer = buffer_growing(DNS_QUERY_MAX);

	buffer_add(&longer, queries[_i].packet);
	buffer_add_byte(&longer, 0);
	for (size_t length = 0; length <= buffer_length(&longer); length++) {
		SCOPED(memory_release) char *bytes = fixture_prefix(buffer_slice(&longer), length);
		SCOPED(buffer_release) struct buffer out = buffer_growing(DNS_ANSWER_MAX);
		struct dns_query query;

		ck_assert(dns_parse_query(slice_make(bytes, length), &query) == (length >= 12));
		if (length < 12 || length == queries[_i].packet.length)
			continue;
		ck_assert_int_ne(query.fault, DNS_NO_ERROR);
		dns_write_answer(&out, &query, &(struct dns_answer){.code = query.fault});
		ck_assert_uint_le(buffer_length(&out), length);
		ck_assert_msg(!dns_parse_query(buffer_slice(&out), &query), "an answer must get none");
	}
}

static const struct {
	size_t labels[4];
	bool fits;
} lengths[] = {
	{{62}, true},
	{{63}, true},
	{{64}, false},
	{{63, 63, 63, 60}, true},
	{{63, 63, 63, 61}, true},
	{{63, 63, 63, 62}, false},
};

START_TEST(the_longest_name_is_answered_whole)
{
	SCOPED(buffer_release) struct buffer packet = buffer_growing(DNS_QUERY_MAX);
	SCOPED(buffer_release) struct buffer out = buffer_growing(DNS_ANSWER_MAX);
	struct address address = fixture_address("::1");
	struct dns_query query;

	buffer_add(&packet, SLICE(EXTENDED));
	for (size_t i = 0; i < 4 && lengths[_i].labels[i]; i++) {
		buffer_add_number(&packet, lengths[_i].labels[i], 1);
		fixture_repeat(&packet, "a", lengths[_i].labels[i]);
	}
	buffer_add(&packet, SLICE("\0" AAAA EMPTY_OPT));
	ck_assert(dns_parse_query(buffer_slice(&packet), &query));
	ck_assert_int_eq(query.fault, lengths[_i].fits ? DNS_NO_ERROR : DNS_FORMAT_ERROR);
	ck_assert((query.host.length > 0) == lengths[_i].fits);
	dns_write_answer(&out, &query, &(struct dns_answer){query.fault, &address, "unknown_sandbox"});
	ck_assert(!out.overflowed);
}

#define RECORD(type) "\xc0\x0c" type "\0\0\0\x3c"
#define NO_DATA HEADER("\x85\x80", "\1", "\0", "\0") NAME

static const struct {
	struct slice query;
	enum dns_code code;
	const char *address, *reason;
	struct slice answer;
} answers[] = {
	{SLICE_INIT(PLAIN NAME A), DNS_NO_ERROR, "127.0.0.1", NULL,
     SLICE_INIT(HEADER("\x85\x80", "\1", "\1", "\0") NAME A RECORD(A) "\0\4\x7f\0\0\1")},
	{SLICE_INIT(EXTENDED NAME AAAA EMPTY_OPT), DNS_NO_ERROR, "::1", NULL,
     SLICE_INIT(HEADER("\x85\x80", "\1", "\1", "\1")
                    NAME AAAA RECORD(AAAA) "\0\x10\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1" EMPTY_OPT)},
	{SLICE_INIT(PLAIN NAME AAAA), DNS_NO_ERROR, "127.0.0.1", NULL, SLICE_INIT(NO_DATA AAAA)},
	{SLICE_INIT(PLAIN NAME A), DNS_NO_ERROR, "::1", NULL, SLICE_INIT(NO_DATA A)},
	{SLICE_INIT(PLAIN NAME "\0\1\0\3"), DNS_NO_ERROR, "127.0.0.1", NULL,
     SLICE_INIT(NO_DATA "\0\1\0\3")},
	{SLICE_INIT(HEADER("\2\x30", "\1", "\0", "\0") NAME A), DNS_NO_SUCH_NAME, NULL, "why",
     SLICE_INIT(HEADER("\x84\x83", "\1", "\0", "\0") NAME A)},
	{SLICE_INIT(EXTENDED NAME A EMPTY_OPT), DNS_NO_SUCH_NAME, NULL, "why",
     SLICE_INIT(HEADER("\x85\x83", "\1", "\0", "\1")
                    NAME A OPT("\0", "\0") "\0\x09\0\x0f\0\5\0\x0fwhy")},
	{SLICE_INIT(EXTENDED NAME A EMPTY_OPT), DNS_BAD_VERSION, NULL, NULL,
     SLICE_INIT(HEADER("\x85\x80", "\1", "\0", "\1") NAME A OPT("\1", "\0") "\0\0")},
};

START_TEST(answers_are_exact)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(DNS_ANSWER_MAX);
	struct address address = fixture_address(answers[_i].address ? answers[_i].address : "::");
	struct dns_answer answer = {answers[_i].code, answers[_i].address ? &address : NULL,
	                            answers[_i].reason};
	struct dns_query query;

	ck_assert(dns_parse_query(answers[_i].query, &query));
	dns_write_answer(&out, &query, &answer);
	assert_bytes(&out, answers[_i].answer);
}

static const struct {
	uint16_t type;
	const char *name;
} types[] = {{0, "TYPE0"}, {1, "A"}, {257, "CAA"}, {258, "TYPE258"}, {65535, "TYPE65535"}};

START_TEST(types_have_names)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(DNS_TYPE_TEXT_SIZE);

	dns_format_type(&out, types[_i].type);
	assert_slice(buffer_slice(&out), types[_i].name);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, queries_are_read_strictly, queries);
	unit_add_rows(tests, a_byte_less_or_more_is_a_fault, queries);
	unit_add_rows(tests, the_longest_name_is_answered_whole, lengths);
	unit_add_rows(tests, answers_are_exact, answers);
	unit_add_rows(tests, types_have_names, types);
}
