#include "daemon/wire/tls/client_hello.h"
#include "tests/unit/daemon/fixture.h"

#include <openssl/ssl.h>

#define NAME(six_bytes) "\0\0\0\x0b\0\x09\0\0\6" six_bytes
#define OTHER_EXTENSION "\0\x17\0\0"

enum {
	ROOM = 1 << 16
};

static enum progress parse_prefix(struct slice input, size_t length, struct host *name)
{
	SCOPED(memory_release) char *bytes = fixture_prefix(input, length);

	return client_hello_parse(slice_make(bytes, length), name);
}

static enum progress parse_in_records(struct slice message, size_t size, struct host *name)
{
	SCOPED(buffer_release) struct buffer records = buffer_growing(ROOM);

	for (; message.length; message = slice_skip(message, size)) {
		buffer_add_text(&records, "\x16\3\1");
		buffer_add_counted(&records, slice_head(message, size), 2);
	}
	return client_hello_parse(buffer_slice(&records), name);
}

static const struct {
	int version;
	const char *sent, *read;
} real[] = {
	{TLS1_3_VERSION, "API.example.com", "api.example.com"},
	{TLS1_2_VERSION, "example.com.", "example.com"},
	{TLS1_3_VERSION, "0::1", "::1"},
	{TLS1_3_VERSION, NULL, ""},
};

static void add_real_hello(struct buffer *out, int version, const char *name)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	SSL *tls = SSL_new(context);
	char *bytes;

	SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	ck_assert(SSL_set_max_proto_version(tls, version) && SSL_set_tlsext_host_name(tls, name));
	ck_assert_int_eq(SSL_connect(tls), -1);
	long length = BIO_get_mem_data(SSL_get_wbio(tls), &bytes);
	buffer_add(out, slice_make(bytes, (size_t)length));
	SSL_free(tls);
	SSL_CTX_free(context);
}

START_TEST(real_hellos_are_read_however_they_come)
{
	SCOPED(buffer_release) struct buffer sent = buffer_growing(ROOM);
	struct host name;

	add_real_hello(&sent, real[_i].version, real[_i].sent);
	size_t whole = buffer_length(&sent);
	buffer_add_text(&sent, "\x14\3\3");
	for (size_t length = 0; length <= buffer_length(&sent); length++) {
		ck_assert_int_eq(parse_prefix(buffer_slice(&sent), length, &name),
		                 length < whole ? PARSE_INCOMPLETE : PARSE_DONE);
		assert_slice(host_slice(&name), length < whole ? "" : real[_i].read);
	}

	struct slice message = slice_skip(slice_head(buffer_slice(&sent), whole), 5);
	for (size_t size = 1; size <= message.length; size++) {
		bool fits = message.length <= size * CLIENT_HELLO_RECORDS_MAX;
		ck_assert_int_eq(parse_in_records(message, size, &name), fits ? PARSE_DONE : PARSE_INVALID);
		assert_slice(host_slice(&name), fits ? real[_i].read : "");
	}
}

/* The message is 47 bytes longer than its extensions. */
static void add_message(struct buffer *out, struct slice extensions)
{
	buffer_add_byte(out, 1);
	buffer_add_number(out, 43 + extensions.length, 3);
	fixture_repeat(out, "\3", 2 + 32);
	buffer_add(out, SLICE("\0\0\2\x13\1\1\0"));
	buffer_add_counted(out, extensions, 2);
}

static const struct {
	struct slice extensions;
	const char *name; /* NULL if the hello is invalid */
} made[] = {
	{SLICE_INIT(""), ""},
	{SLICE_INIT(OTHER_EXTENSION NAME("a.test") OTHER_EXTENSION), "a.test"},
	{SLICE_INIT(NAME("a.test") NAME("b.test")), NULL},
	{SLICE_INIT(NAME("a.test") OTHER_EXTENSION NAME("a.test")), NULL},
	{SLICE_INIT("\0\0\0\x0a\0\x08\0\0\1a\0\0\1b"), NULL},
	{SLICE_INIT("\0\0\0\6\0\4\1\0\1a"), NULL},
	{SLICE_INIT("\0\0\0\5\0\3\0\0\0"), NULL},
	{SLICE_INIT("\0\0\0\0"), NULL},
	{SLICE_INIT(NAME("a\0test")), NULL},
	{SLICE_INIT(NAME("ab:443")), NULL},
	{SLICE_INIT(NAME("a.tes")), NULL},
	{SLICE_INIT(NAME("a.test") "\1"), NULL},
};

START_TEST(a_hello_names_at_most_one_valid_host)
{
	SCOPED(buffer_release) struct buffer message = buffer_growing(ROOM);
	struct host name;

	add_message(&message, made[_i].extensions);
	for (size_t size = 2; size <= buffer_length(&message); size++) {
		ck_assert_int_eq(parse_in_records(buffer_slice(&message), size, &name),
		                 made[_i].name ? PARSE_DONE : PARSE_INVALID);
		if (made[_i].name)
			assert_slice(host_slice(&name), made[_i].name);
	}
}

static const struct slice not_hellos[] = {
	SLICE_INIT("G"),
	SLICE_INIT("\x16\2\0\0\1"),
	SLICE_INIT("\x16\3\1\0\0"),
	SLICE_INIT("\x16\3\1\x40\1"),
	SLICE_INIT("\x16\3\1\0\1\2"),
	SLICE_INIT("\x16\3\1\0\1\1\x17"),
	SLICE_INIT("\x16\3\1\0\4\1\0\0\0"),
	SLICE_INIT("\x16\3\1\0\4\1\0\x80\1"),
};

START_TEST(other_bytes_fail_at_once)
{
	struct host name;

	ck_assert_int_eq(client_hello_parse(not_hellos[_i], &name), PARSE_INVALID);
}

START_TEST(the_size_limit_is_exact_and_nothing_may_follow)
{
	for (size_t size = CLIENT_HELLO_MAX - 1; size <= CLIENT_HELLO_MAX + 1; size++) {
		SCOPED(buffer_release) struct buffer padding = buffer_growing(ROOM);
		SCOPED(buffer_release) struct buffer message = buffer_growing(ROOM);
		struct host name;

		buffer_add_number(&padding, 21, 2);
		buffer_add_number(&padding, size - 47, 2);
		fixture_repeat(&padding, "p", size - 47);
		add_message(&message, buffer_slice(&padding));
		ck_assert_int_eq(parse_in_records(buffer_slice(&message), 16384, &name),
		                 size <= CLIENT_HELLO_MAX ? PARSE_DONE : PARSE_INVALID);
		buffer_add_byte(&message, 1);
		ck_assert_int_eq(parse_in_records(buffer_slice(&message), 16384, &name), PARSE_INVALID);
	}
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, real_hellos_are_read_however_they_come, real);
	unit_add_rows(tests, a_hello_names_at_most_one_valid_host, made);
	unit_add_rows(tests, other_bytes_fail_at_once, not_hellos);
	tcase_add_test(tests, the_size_limit_is_exact_and_nothing_may_follow);
}
