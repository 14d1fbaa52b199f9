#include "tests/unit/policy/fixture.h"

static const struct {
	const char *text, *canonical;
} spellings[] = {
	{"Example.COM.", "example.com"},
	{"example.com.:443", "example.com:443"},
	{"_a-b.1.c2", "_a-b.1.c2"},
	{"localhost:65535", "localhost:65535"},
	{"a.0xg", "a.0xg"},
	{"1.2.3.4:1", "1.2.3.4:1"},
	{"[2001:DB8:0:0::1]:80", "[2001:db8::1]:80"},
	{"[::ffff:102:304]", "[::ffff:1.2.3.4]"},
};

START_TEST(gives_one_spelling)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(300);
	struct host host;
	uint16_t port;

	ck_assert(host_parse_authority(slice_of(spellings[_i].text), &host, &port));
	host_format_authority(&text, &host, port);
	assert_slice(buffer_slice(&text), spellings[_i].canonical);
	ck_assert_uint_eq(strlen(host.text), host.length);
}
END_TEST

static const char *const malformed[] = {
	"",
	".",
	"a..",
	".a",
	"a..b",
	"a b",
	"u@a",
	"a/b",
	"a%2e",
	"*.a",
	"[a.com]",
	"[a.com]:443",
	"b\xc3\xbc.de",
	"a:",
	"a:0",
	"a:65536",
	"a:65979",
	"a:+1",
	"a:1:2",
	"a:18446744073709552059",
	"127.1",
	"2130706433",
	"0x7f000001",
	"0X7F.0.0.1",
	"0177.0.0.1",
	"1.2.3.04",
	"1.2.3.256",
	"1.2.3.4.5",
	"1.2.3.4.",
	"a.1",
	"a.0x",
	"a.0x1F",
	"::1",
	"[fe80::1%eth0]",
	"[1.2.3.4]",
	"[]",
};

START_TEST(refuses_other_spellings)
{
	struct host host;
	uint16_t port;

	ck_assert_msg(!host_parse_authority(slice_of(malformed[_i]), &host, &port), "%s",
	              malformed[_i]);
}
END_TEST

START_TEST(refuses_nul)
{
	struct host host;

	ck_assert(!host_parse(SLICE("a.com\0.b.com"), &host));
	ck_assert(!host_parse(SLICE("1.2.3.4\0"), &host));
	ck_assert(!host_parse(SLICE("[::1\0]"), &host));
}
END_TEST

START_TEST(limits_labels_and_names)
{
	SCOPED(buffer_release) struct buffer label = buffer_growing(300), name = buffer_growing(300);
	struct host host;

	fixture_repeat(&label, "a", 62 + (size_t)_i);
	ck_assert_int_eq(host_parse(buffer_slice(&label), &host), _i < 2);
	fixture_repeat(&name, "abcd.", 50);
	fixture_repeat(&name, "e", 2 + (size_t)_i);
	ck_assert_int_eq(host_parse(buffer_slice(&name), &host), _i < 2);
	buffer_add_byte(&name, '.');
	ck_assert_int_eq(host_parse(buffer_slice(&name), &host), _i < 2);
}
END_TEST

static const struct {
	const char *url, *rest;
	enum scheme scheme;
	uint16_t port;
} urls[] = {
	{"HTTPS://a", "", SCHEME_HTTPS, 443},
	{"http://a?x/y", "?x/y", SCHEME_HTTP, 80},
	{"tls://[::1]:8/#", "/#", SCHEME_TLS, 8},
	{"tcp://a:22", "", SCHEME_TCP, 22},
	{.url = "tcp://a"},
	{.url = "ftp://a"},
	{.url = "http:/a"},
	{.url = "http:///a"},
	{.url = "http://u:p@a/"},
	{.url = "http://a\\@b/"},
	{.url = "a"},
};

START_TEST(splits_urls)
{
	struct origin origin;
	struct slice rest;

	ck_assert_int_eq(origin_parse(slice_of(urls[_i].url), &origin, &rest), !!urls[_i].rest);
	if (urls[_i].rest) {
		assert_slice(rest, urls[_i].rest);
		ck_assert(origin.scheme == urls[_i].scheme && origin.port == urls[_i].port);
	}
}
END_TEST

START_TEST(reasons_round_trip)
{
	enum reason parsed;

	for (enum reason reason = 0; reason < REASON_NONE; reason++)
		ck_assert(reason_parse(slice_of(reason_info(reason)->name), &parsed) && parsed == reason);
	ck_assert(!reason_parse(SLICE(""), &parsed));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, gives_one_spelling, spellings);
	unit_add_rows(tests, refuses_other_spellings, malformed);
	tcase_add_test(tests, refuses_nul);
	tcase_add_loop_test(tests, limits_labels_and_names, 0, 3);
	unit_add_rows(tests, splits_urls, urls);
	tcase_add_test(tests, reasons_round_trip);
}
