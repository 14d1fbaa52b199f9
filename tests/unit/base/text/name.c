#include "base/text/name.h"

#include "tests/unit/unit.h"

static const struct {
	struct slice sent;
	const char *name;
	bool reads_as;
} pairs[] = {
	{SLICE_INIT("X_API_KEY"), "X-Api-Key", true},
	{SLICE_INIT("  api.key"), "api_key", true},
	{SLICE_INIT("api[key"), "api_key", true},
	{SLICE_INIT("apiKey"), "api_key", true},
	{SLICE_INIT("ap\u0130_\u212aey"), "api_key", true},
	{SLICE_INIT("ap\u0131_key\0more"), "api_key", true},
	{SLICE_INIT("\u017fecret"), "secret", true},
	{SLICE_INIT("[key]"), "key", true},
	{SLICE_INIT("]][key]more"), "key", true},
	{SLICE_INIT("key[0]"), "key", true},
	{SLICE_INIT("[auth][key][]"), "auth/key", true},
	{SLICE_INIT(".method"), "_method", true},
	{SLICE_INIT("[_method]"), "_method", true},
	{SLICE_INIT("method"), "_method", false},
	{SLICE_INIT("_token"), "token", false},
	{SLICE_INIT("keys"), "key", false},
	{SLICE_INIT("key_id"), "key", false},
	{SLICE_INIT("ke"), "key", false},
	{SLICE_INIT("user[key]"), "key", false},
	{SLICE_INIT("[auth]"), "auth/key", false},
	{SLICE_INIT(""), "key", false},
};

START_TEST(names_that_servers_confuse)
{
	ck_assert_int_eq(name_reads_as(pairs[_i].sent, slice_of(pairs[_i].name)), pairs[_i].reads_as);
}
END_TEST

START_TEST(folding_changes_only_letter_case)
{
	char room[16];
	struct buffer out = buffer_fixed(room, sizeof room);

	name_fold(&out, SLICE("A_\u0130\u0131\u017f\u212a\u00c9"));
	assert_slice(buffer_slice(&out), "a_iisk\u00c9");
	ck_assert(name_equal_folded(SLICE("\u212aEY"), SLICE("key")));
	ck_assert(!name_equal_folded(SLICE("k_ey"), SLICE("key")));
	ck_assert(!name_equal_folded(SLICE("keys"), SLICE("key")));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, names_that_servers_confuse, pairs);
	tcase_add_test(tests, folding_changes_only_letter_case);
}
