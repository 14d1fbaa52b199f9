#include "base/os/clock.h"
#include "base/secret.h"
#include "base/text/number.h"
#include "tests/unit/unit.h"

START_TEST(cuts_and_trims)
{
	struct slice rest = SLICE("a,,b"), part;

	ck_assert(slice_cut(&rest, ',', &part));
	assert_slice(part, "a");
	ck_assert(slice_cut(&rest, ',', &part) && part.length == 0);
	ck_assert(!slice_cut(&rest, ',', &part) && rest.length == 0);
	assert_slice(part, "b");
	assert_slice(slice_trim(SLICE(" \ta b\n ")), "a b\n");
	assert_slice(slice_skip(SLICE("ab"), 3), "");
	assert_slice(slice_head(SLICE("ab"), 3), "ab");
}
END_TEST

START_TEST(compares_and_finds)
{
	struct slice none = {0};

	ck_assert(slice_equal_caseless(SLICE("aZ"), SLICE("Az")) &&
	          !slice_equal_caseless(SLICE("["), SLICE("{")));
	ck_assert(slice_starts_with(none, none) && !slice_starts_with(SLICE("a"), SLICE("ab")));
	ck_assert(slice_ends_with(SLICE("ab"), SLICE("b")) &&
	          !slice_ends_with(SLICE("b"), SLICE("ab")));
	ck_assert(slice_has(SLICE("a\0"), '\0') && !slice_has(SLICE("a"), '\0') &&
	          !slice_has(none, 'a'));
	ck_assert(slice_find(SLICE("a\0bc"), SLICE("bc")) == 2 &&
	          slice_find(SLICE("abc"), SLICE("x")) == 3);
	ck_assert(slice_is_listed(SLICE("b"), "AB B") && !slice_is_listed(SLICE("a"), "AB B"));
	ck_assert(slice_is_token(SLICE("X-a_1!")) && !slice_is_token(none));
	ck_assert(!slice_is_token(SLICE("a:")) && !slice_is_token(SLICE("a\0")));
}
END_TEST

START_TEST(finds_in_texts_of_any_length)
{
	char text[300];

	for (size_t length = 3; length <= sizeof text; length++) {
		memset(text, 'a', sizeof text);
		ck_assert_uint_eq(slice_find(slice_make(text, length), SLICE("aab")), length);
		text[length - 1] = 'b';
		ck_assert_uint_eq(slice_find(slice_make(text, length), SLICE("aab")), length - 3);
		ck_assert_uint_eq(slice_find(slice_make(text, length - 1), SLICE("ab")), length - 1);
	}
}
END_TEST

static const struct {
	const char *text;
	uint64_t most;
	bool is_valid;
	uint64_t value;
} numbers[] = {
	{"0", 0, true, 0},
	{"1", 0, false, 0},
	{"065534", 65535, true, 65534},
	{"65535", 65535, true, 65535},
	{"65536", 65535, false, 0},
	{"18446744073709551615", UINT64_MAX, true, UINT64_MAX},
	{"18446744073709551616", UINT64_MAX, false, 0},
	{"", 9, false, 0},
	{"+1", 9, false, 0},
	{"1 ", 99, false, 0},
	{"a", 99, false, 0},
	{"0x1", 99, false, 0},
};

START_TEST(parses_numbers)
{
	uint64_t value = 0;

	ck_assert_int_eq(number_parse(slice_of(numbers[_i].text), numbers[_i].most, &value),
	                 numbers[_i].is_valid);
	ck_assert_uint_eq(value, numbers[_i].value);
}
END_TEST

START_TEST(parses_hexadecimal)
{
	uint64_t value;

	ck_assert(number_parse_hex(SLICE("fF"), 255, &value) && value == 255);
	ck_assert(!number_parse_hex(SLICE("10000000000000000"), UINT64_MAX, &value));
	ck_assert(!number_parse_hex(SLICE("g"), 255, &value));
}
END_TEST

static const struct {
	const char *text;
	int64_t value; /* -1 if it is refused */
} durations[] = {
	{"250ms", 250},
	{"30s", 30 * SECOND},
	{"15 m", 15 * MINUTE},
	{"1h", HOUR},
	{"3650d", 3650 * DAY},
	{"3651d", -1},
	{"30", -1},
	{"s", -1},
	{"1.5h", -1},
	{"1h30m", -1},
	{"-1s", -1},
};

START_TEST(parses_durations)
{
	int64_t value = -1;

	ck_assert_int_eq(number_parse_duration(slice_of(durations[_i].text), &value),
	                 durations[_i].value >= 0);
	ck_assert_int_eq(value, durations[_i].value);
}
END_TEST

START_TEST(matches_secrets)
{
	SCOPED(secret_release) struct secret secret = {0};

	ck_assert(!secret_matches(&secret, SLICE("")));
	secret_assign(&secret, SLICE("made-up"));
	secret_assign(&secret, slice_skip(secret_reveal(&secret), 5));
	ck_assert(secret_matches(&secret, SLICE("up")));
	ck_assert(!secret_matches(&secret, SLICE("uq")) && !secret_matches(&secret, SLICE("u")));
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, cuts_and_trims);
	tcase_add_test(tests, compares_and_finds);
	tcase_add_test(tests, finds_in_texts_of_any_length);
	unit_add_rows(tests, parses_numbers, numbers);
	tcase_add_test(tests, parses_hexadecimal);
	unit_add_rows(tests, parses_durations, durations);
	tcase_add_test(tests, matches_secrets);
}
