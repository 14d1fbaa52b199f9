#include "daemon/ipc/snapshot.h"
#include "base/os/file.h"
#include "daemon/state/budget.h"
#include "tests/unit/policy/fixture.h"

#include <sys/mman.h>
#include <unistd.h>

#define TEXT                                                                                       \
	"secrets: {ONE: {to: a.test}, TWO: {to: b.test}}\n"                                            \
	"sandboxes: {idle: {}, coder: {allow: a.test, secrets: [ONE, TWO]}}\n"

static int export_example(uint32_t budget)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NEW(struct snapshot);
	struct error error;

	snapshot->input = (struct policy_input){.path = SLICE(FIXTURE_PATH), .text = SLICE(TEXT)};
	ck_assert_msg(snapshot_load_policy(snapshot, &error), "%s", error.text);
	snapshot->roots = SLICE("roots");
	snapshot->resolvers = SLICE("127.0.0.1:53");
	snapshot->hosts = SLICE("hosts");
	secret_assign(&snapshot->values[1], SLICE("made-up"));
	secret_assign(&snapshot->sandbox_credentials[1].token, SLICE("token"));
	snapshot->sandbox_credentials[1].budget = budget;
	snapshot->sandbox_credentials[1].placeholders[0] = SLICE("first");
	snapshot->sandbox_credentials[1].placeholders[1] = SLICE("second");
	return snapshot_export(snapshot, &error);
}

START_TEST(a_snapshot_arrives_whole_and_sealed)
{
	struct error error;
	SCOPED(fd_close) int fd = export_example(BUDGET_SLOTS - 1);
	SCOPED(snapshot_release) struct snapshot *snapshot = snapshot_import(fd, &error);
	SCOPED(policy_release) struct policy *policy = fixture_load(SLICE(TEXT));

	ck_assert_msg(snapshot, "%s", error.text);
	ck_assert_str_eq(snapshot->policy->digest, policy->digest);
	assert_slice(snapshot->roots, "roots");
	ck_assert_str_eq(snapshot->resolvers.data, "127.0.0.1:53");
	assert_slice(snapshot->hosts, "hosts");
	assert_slice(secret_reveal(&snapshot->values[0]), "");
	assert_slice(secret_reveal(&snapshot->values[1]), "made-up");
	assert_slice(secret_reveal(&snapshot->sandbox_credentials[0].token), "");
	assert_slice(secret_reveal(&snapshot->sandbox_credentials[1].token), "token");
	ck_assert_uint_eq(snapshot->sandbox_credentials[1].budget, BUDGET_SLOTS - 1);
	assert_slice(snapshot->sandbox_credentials[1].placeholders[0], "first");
	assert_slice(snapshot->sandbox_credentials[1].placeholders[1], "second");
	ck_assert(pwrite(fd, "x", 1, 0) < 0 && ftruncate(fd, 0) < 0);
}

START_TEST(a_budget_out_of_range_is_refused)
{
	struct error error;
	SCOPED(fd_close) int fd = export_example(BUDGET_SLOTS);

	ck_assert_ptr_null(snapshot_import(fd, &error));
	ck_assert_str_eq(error.text, "the keeper's snapshot is malformed");
}

START_TEST(every_other_length_is_refused)
{
	SCOPED(fd_close) int fd = export_example(1);
	char bytes[1000] = {0};
	size_t whole = (size_t)pread(fd, bytes, sizeof bytes, 0);

	ck_assert_uint_lt(whole, sizeof bytes);
	for (size_t length = 0; length <= whole + 1; length++) {
		struct error error;
		SCOPED(fd_close) int copy = memfd_create("copy", 0);
		ck_assert(file_write_all(copy, slice_make(bytes, length)));
		SCOPED(snapshot_release) struct snapshot *snapshot = snapshot_import(copy, &error);
		ck_assert((snapshot != NULL) == (length == whole));
	}
}

static struct snapshot *snapshot_of(const char *text)
{
	struct snapshot *snapshot = NEW(struct snapshot);
	struct error error;

	snapshot->input = (struct policy_input){.path = SLICE(FIXTURE_PATH), .text = slice_of(text)};
	ck_assert_msg(snapshot_load_policy(snapshot, &error), "%s", error.text);
	return snapshot;
}

/* Each value is one letter, and a space is a source that fails. */
static const struct {
	const char *values, *history, *after_reload;
} histories[] = {
	{"a", "", "a"},
	{"aab", "a", "ba"},
	{"a b ", "ba", "ba"},
	{"abcdef", "edcb", "fedc"},
	{"abcdeaf", "aedc", "faed"},
	{"abcdaef", "eadc", "fead"},
};

static void assert_history(const struct history *history, const char *letters)
{
	for (size_t i = 0; i < COUNT_OF(history->values); i++)
		ck_assert(slice_equal(secret_reveal(&history->values[i]),
		                      slice_head(slice_skip(slice_of(letters), i), 1)));
}

START_TEST(past_values_follow_their_secret_through_a_reload)
{
	SCOPED(snapshot_release) struct snapshot *old = snapshot_of(TEXT);
	SCOPED(snapshot_release)
	struct snapshot *next =
		snapshot_of("{secrets: {TWO: {to: b.test}, NEW: {to: b.test}}, sandboxes: {}}");
	struct error error;

	for (const char *value = histories[_i].values; *value; value++)
		snapshot_set_value(old, 1, slice_trim(slice_make(value, 1)));
	assert_history(&old->histories[1], histories[_i].history);
	snapshot_set_value(next, 0, SLICE("z"));
	snapshot_inherit(next, old);

	SCOPED(fd_close) int fd = snapshot_export(next, &error);
	SCOPED(snapshot_release) struct snapshot *imported = snapshot_import(fd, &error);
	assert_history(&imported->histories[0], histories[_i].after_reload);
	assert_history(&imported->histories[1], "");
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, past_values_follow_their_secret_through_a_reload, histories);
	tcase_add_test(tests, a_snapshot_arrives_whole_and_sealed);
	tcase_add_test(tests, a_budget_out_of_range_is_refused);
	tcase_add_test(tests, every_other_length_is_refused);
}
