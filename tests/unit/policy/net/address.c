#include "tests/unit/policy/fixture.h"

/* Each block's first and last address, and their neighbours outside. */
static const struct {
	bool is_public;
	const char *addresses;
} classes[] = {
	{false, "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255"},
	{true, "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0"},
	{false, "127.0.0.0 127.255.255.255 169.254.0.0 169.254.169.254 169.254.255.255 168.63.129.16"},
	{true, "126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0 168.63.129.17"},
	{false, "172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255"},
	{true, "172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0"},
	{false, "192.0.0.0 192.0.0.255 192.0.2.1 192.88.99.1 198.51.100.1 203.0.113.255"},
	{true, "191.255.255.255 192.0.1.0 192.0.3.0 192.88.100.0 198.51.101.0 203.0.114.0"},
	{false, "224.0.0.0 239.255.255.255 240.0.0.0 255.255.255.255"},
	{true, "223.255.255.255"},
	{false,
     ":: ::1 ::8.8.8.8 ::ffff:8.8.8.8 ::ffff:0:8.8.8.8 64:ff9b::8.8.8.8 64:ff9b:1::1 100::1"},
	{false, "2001::1 2001:1ff::1 2001:db8::1 2002:808:808::1 3ffe::1 3fff:fff::1 5f00::1"},
	{false, "1fff::1 4000::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1"},
	{true, "2000::1 2001:200::1 2001:db7::1 2001:db9::1 2003::1 2606:4700::1 3fff:1000::1"},
};

START_TEST(tells_public_addresses)
{
	for (struct slice rest = slice_of(classes[_i].addresses), word; rest.length;) {
		struct address address;
		slice_cut(&rest, ' ', &word);
		ck_assert(address_parse(word, &address));
		ck_assert_msg(address_is_public(&address) == classes[_i].is_public, "%.*s",
		              SLICE_ARGS(word));
	}
}
END_TEST

static const struct {
	const char *text;
	bool loopback, unspecified, unicast;
} kinds[] = {
	{"127.9.9.9", true, false, true},
	{"::1", true, false, true},
	{"::ffff:127.0.0.1", true, false, true},
	{"0.0.0.0", false, true, false},
	{"::", false, true, false},
	{"::ffff:0.0.0.0", false, true, false},
	{"0.0.0.1", false, false, false},
	{"::ffff:224.0.0.1", false, false, false},
	{"ff02::1", false, false, false},
	{"255.255.255.255", false, false, false},
	{"10.0.0.1", false, false, true},
};

START_TEST(sees_through_the_mapped_form)
{
	struct address address = fixture_address(kinds[_i].text);

	ck_assert_int_eq(address_is_loopback(&address), kinds[_i].loopback);
	ck_assert_int_eq(address_is_unspecified(&address), kinds[_i].unspecified);
	ck_assert_int_eq(address_is_unicast(&address), kinds[_i].unicast);
}
END_TEST

START_TEST(no_address_is_of_no_kind)
{
	struct address none = {0};

	ck_assert(!address_is_public(&none) && !address_is_unicast(&none));
	ck_assert(!address_is_loopback(&none) && !address_is_unspecified(&none));
}
END_TEST

static const struct {
	const char *network, *inside, *outside;
} networks[] = {
	{"10.1.0.0/16", "10.1.255.255", "10.2.0.0"},
	{"10.1.2.128/25", "10.1.2.128", "10.1.2.127"},
	{"10.1.2.3", "10.1.2.3", "10.1.2.2"},
	{"0.0.0.0/0", "255.0.0.0", "::ffff:1.2.3.4"},
	{"fd00::/8", "fdff::1", "fc00::1"},
	{"::1/128", "::1", "::"},
	{"10.0.0.0/33", NULL, NULL},
	{"::/129", NULL, NULL},
	{"10.1.2.3/16", NULL, NULL},
	{"10.0.0.0/", NULL, NULL},
	{"10/8", NULL, NULL},
};

START_TEST(parses_networks)
{
	struct network network;

	ck_assert_int_eq(network_parse(slice_of(networks[_i].network), &network),
	                 !!networks[_i].inside);
	if (networks[_i].inside) {
		struct address inside = fixture_address(networks[_i].inside);
		struct address outside = fixture_address(networks[_i].outside);
		ck_assert(network_contains(&network, &inside) && !network_contains(&network, &outside));
	}
}
END_TEST

static const struct {
	const char *text, *canonical;
} endpoints[] = {
	{"127.0.0.1:53", "127.0.0.1:53"},
	{"1.2.3.4", "1.2.3.4"},
	{"[0:0::1]:65535", "[::1]:65535"},
	{"FE80::1", "[fe80::1]"},
	{"[::1]", "[::1]"},
	{"1.2.3.4:0", NULL},
	{"1.2.3.4:65536", NULL},
	{"1.2.3.4:", NULL},
	{"[1.2.3.4]:1", NULL},
	{"[::1", NULL},
	{"[::1]53", NULL},
	{"localhost:1", NULL},
	{"", NULL},
	{"[", NULL},
	{"]", NULL},
};

START_TEST(parses_endpoints)
{
	char storage[ENDPOINT_TEXT_SIZE];
	struct buffer text = buffer_fixed(storage, sizeof storage);
	struct endpoint endpoint;

	ck_assert_int_eq(endpoint_parse(slice_of(endpoints[_i].text), &endpoint),
	                 !!endpoints[_i].canonical);
	if (endpoints[_i].canonical) {
		endpoint_format(&text, &endpoint);
		assert_slice(buffer_slice(&text), endpoints[_i].canonical);
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, tells_public_addresses, classes);
	unit_add_rows(tests, sees_through_the_mapped_form, kinds);
	tcase_add_test(tests, no_address_is_of_no_kind);
	unit_add_rows(tests, parses_networks, networks);
	unit_add_rows(tests, parses_endpoints, endpoints);
}
