#include "policy/net/alias.h"
#include "tests/unit/policy/fixture.h"

static const struct address *address_of(const struct sandbox *sandbox, const char *name)
{
	struct host host;

	ck_assert(host_parse(slice_of(name), &host));
	return alias_address(sandbox, &host);
}

static void assert_address(const struct address *address, const char *expected)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(ENDPOINT_TEXT_SIZE);

	if (address && address->family != ADDRESS_NONE)
		address_format(&text, address);
	assert_slice(buffer_slice(&text), expected);
}

/* Sandboxes cache these addresses across an upgrade, so they must never change. */
static const struct {
	const char *name, *address;
} pinned[] = {
	{"db.example.com", "198.18.226.146"},
	{"git.example.com", "198.18.122.8"},
	{"web.example.com", ""},
	{"tls.example.com", ""},
	{"denied.example.com", ""},
	{"10.0.0.1", ""},
};

START_TEST(only_tcp_names_have_addresses)
{
	SCOPED(policy_release)
	struct policy *policy =
		fixture_sandbox("allow: ['tcp://DB.example.com.:5432', 'tcp://db.example.com:1', "
	                    "'tcp://git.example.com:22',"
	                    " web.example.com, 'tls://tls.example.com', 'tcp://10.0.0.1:22'],"
	                    " deny: 'tcp://denied.example.com:22'");

	assert_address(address_of(&policy->sandboxes[0], pinned[_i].name), pinned[_i].address);
}

START_TEST(a_sandbox_learns_only_its_own_names)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_load(SLICE("sandboxes:\n"
	                                           "  owner: {allow: 'tcp://db.test:1'}\n"
	                                           "  heir: {extends: owner}\n"
	                                           "  other: {allow: [db.test, '*']}\n"));
	const struct address *address = address_of(&policy->sandboxes[0], "db.test");

	ck_assert_str_eq(alias_name(&policy->sandboxes[1], address)->text, "db.test");
	ck_assert_ptr_null(alias_name(&policy->sandboxes[2], address));
	ck_assert_ptr_null(address_of(&policy->sandboxes[2], "db.test"));
	ck_assert_ptr_null(alias_name(&policy->sandboxes[0], &alias_of_gateway));
}

START_TEST(as_many_names_as_fit_get_usable_addresses_of_their_own)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);
	struct network range = {fixture_address("198.18.0.0"), 15};
	size_t usable = 0;

	buffer_add_text(&text, "sandboxes:\n a:\n  allow:\n");
	for (int i = 0; i < ALIASES_MAX; i++)
		buffer_format(&text, "  - tcp://n%d:1\n", i);
	SCOPED(policy_release) struct policy *policy = fixture_load(buffer_slice(&text));
	for (int i = 0; i < ALIASES_MAX; i++) {
		SCOPED(memory_release) char *name = memory_format("n%d", i);
		const struct address *address = address_of(policy->sandboxes, name);
		usable += network_contains(&range, address) && address->bytes[3] % 255 != 0 &&
		          !address_equal(address, &alias_of_gateway) &&
		          strcmp(alias_name(policy->sandboxes, address)->text, name) == 0;
	}
	ck_assert_uint_eq(usable, ALIASES_MAX);
	buffer_add_text(&text, "  - tcp://more:1\n");
	fixture_expect_error(buffer_slice(&text), "65536");
}

/* The gateway for sandbox a's DNS listener. No address means the one that the query went to. */
static const struct {
	const char *dns, *own, *shared, *foreign, *gateway;
} gateways[] = {
	{"10.0.0.1:53", "", "", "", ""},
	{"10.0.0.1:53", "10.0.0.1:1", "", "", ""},
	{"10.0.0.1:53", "0.0.0.0:1", "", "", ""},
	{"10.0.0.1:53", "10.0.0.2:1", "10.0.0.3:1", "", "10.0.0.2"},
	{"10.0.0.1:53", "", "10.0.0.3:1", "10.0.0.4:1", "10.0.0.3"},
	{"10.0.0.1:53", "unix:/t", "", "10.0.0.4:1", ""},
	{"unix:/d", "10.0.0.2:1", "", "", "10.0.0.2"},
	{"unix:/d", "", "", "", "198.18.0.1"},
	{"unix:/d", "0.0.0.0:1", "", "", "198.18.0.1"},
};

START_TEST(other_names_lead_to_a_transparent_listener)
{
	SCOPED(memory_release)
	char *text = memory_format("listen: {transparent: [%s]}\n"
	                           "sandboxes:\n"
	                           "  a: {listen: [{dns: '%s'}, {transparent: [%s]}]}\n"
	                           "  b: {listen: {transparent: [%s]}}\n",
	                           gateways[_i].shared, gateways[_i].dns, gateways[_i].own,
	                           gateways[_i].foreign);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));
	struct address gateway =
		alias_gateway(policy, table_get(&policy->listener_addresses, slice_of(gateways[_i].dns)));

	assert_address(&gateway, gateways[_i].gateway);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, only_tcp_names_have_addresses, pinned);
	tcase_add_test(tests, a_sandbox_learns_only_its_own_names);
	tcase_add_test(tests, as_many_names_as_fit_get_usable_addresses_of_their_own);
	unit_add_rows(tests, other_names_lead_to_a_transparent_listener, gateways);
}
