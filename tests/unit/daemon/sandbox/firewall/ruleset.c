#include "daemon/sandbox/firewall/ruleset.h"

#include "tests/unit/policy/fixture.h"

#define CONFIGURATION                                                                              \
	"listen: [{proxy: '127.0.0.1:81'}, {proxy: '0.0.0.0:3128'}, {transparent: '10.0.0.1:3129'},"   \
	"         {dns: '10.0.0.1:53'}]\n"                                                             \
	"sandboxes:\n"                                                                                 \
	"  one: {source: [10.0.0.2]}\n"                                                                \
	"  own: {source: [10.0.0.3], listen: [{transparent: '10.0.0.1:4000'}]}\n"                      \
	"  many: {source: [10.0.1.0/24]}\n"                                                            \
	"  none: {}\n"

static const char *const bad_names[] = {
	"", "sixteen-letters-", "a\"b", "a b", "a\nb", "a;b", "veth*", "a$b", "a#", "a/b", "-a",
};

START_TEST(a_name_cannot_carry_syntax)
{
	struct segment segment = {0};
	struct error error;

	ck_assert(segment_name(&segment, SEGMENT_TAP, SLICE("fifteen.let-er_"), &error));
	ck_assert(!segment_name(&segment, SEGMENT_TAP, slice_of(bad_names[_i]), &error));
}
END_TEST

/* Each of these is added after the guest "first=one". */
static const struct {
	const char *guest, *in_error, *in_rules, *not_in_rules;
} guests[] = {
	{"p=10.0.1.7", NULL, "\"p\" . 10.0.1.7", ":4000"},
	{"p=10.0.1.7", NULL, "fib daddr type local tcp dport 3128 accept", "dport 81"},
	{"p=own", NULL, "dnat ip to 10.0.0.1:4000\n\t}\n\tchain admit_p {", "ibrname"},
	{"own", "PORT=ADDRESS", NULL, NULL},
	{"p\"=own", "cannot name an interface", NULL, NULL},
	{"br=own", "the bridge itself", NULL, NULL},
	{"first=own", "has a guest already", NULL, NULL},
	{"p=10.0.0.2", "has that address already", NULL, NULL},
	{"p=10.9.9.9", "no sandbox's source", NULL, NULL},
	{"p=2001:db8::2", "needs an IPv4 address", NULL, NULL},
	{"p=many", "several addresses", NULL, NULL},
	{"p=none", "no IPv4 source", NULL, NULL},
	{"p=manny", "did you mean", NULL, NULL},
};

START_TEST(a_guest_is_written_or_refused)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(SLICE(CONFIGURATION));
	SCOPED(segment_release) struct segment segment = {.name = SLICE("br")};
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);
	struct error error;

	ck_assert(segment_add_guest(&segment, policy, SLICE("first=one"), &error));
	if (!segment_add_guest(&segment, policy, slice_of(guests[_i].guest), &error)) {
		ck_assert_msg(guests[_i].in_error && strstr(error.text, guests[_i].in_error), "%s",
		              error.text);
		return;
	}
	ruleset_write(&out, &segment);
	ck_assert(guests[_i].in_rules && strstr(buffer_text(&out), guests[_i].in_rules));
	ck_assert(!strstr(buffer_text(&out), guests[_i].not_in_rules));
}
END_TEST

START_TEST(a_guest_needs_a_listener_within_reach)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_load(
		SLICE("listen: [{proxy: '127.0.0.1:3128'}]\nsandboxes: {one: {source: [10.0.0.2]}}"));
	SCOPED(segment_release) struct segment segment = {.kind = SEGMENT_TAP, .name = SLICE("tap0")};
	struct error error;

	ck_assert(!segment_add_guest(&segment, policy, SLICE("one"), &error));
	ck_assert_ptr_nonnull(strstr(error.text, "no proxy or transparent listener"));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_name_cannot_carry_syntax, bad_names);
	unit_add_rows(tests, a_guest_is_written_or_refused, guests);
	tcase_add_test(tests, a_guest_needs_a_listener_within_reach);
}
