#include "policy/secrets/shape.h"
#include "tests/unit/unit.h"

START_TEST(parts_are_fixed_text_and_runs)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct error error;
	const struct shape *shape = shape_parse(SLICE("sk-<20 hex><4 digits>AA"), &arena, &error);

	ck_assert(shape && shape->count == 3);
	assert_slice(shape->parts[0].fixed, "sk-");
	assert_slice(shape->parts[0].alphabet, "0123456789abcdef");
	assert_slice(shape->parts[1].fixed, "");
	assert_slice(shape->parts[2].fixed, "AA");
	ck_assert_uint_eq(shape->parts[0].length, 20);
	ck_assert_uint_eq(shape->parts[1].length, 4);
	ck_assert_uint_eq(shape->parts[2].length, 0);
}
END_TEST

static const struct {
	const char *text, *cause;
} bad[] = {
	{"sk-", "could be guessed"},
	{"<19 hex>", "could be guessed"},
	{"<32 hex", "runs such as"},
	{"<32 octal>", "runs such as"},
	{"<hex>", "runs such as"},
	{"a b<32 hex>", "runs such as"},
	{"key=<32 hex>", "runs such as"},
	{"<2000 hex><2000 hex>", "characters long"},
	{"<9 hex><9 hex><9 hex><9 hex><9 hex><9 hex><9 hex><9 hex>x", "parts"},
};

START_TEST(a_bad_shape_is_explained)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct error error;

	ck_assert(!shape_parse(slice_of(bad[_i].text), &arena, &error));
	ck_assert_msg(strstr(error.text, bad[_i].cause), "%s", error.text);
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, parts_are_fixed_text_and_runs);
	unit_add_rows(tests, a_bad_shape_is_explained, bad);
}
