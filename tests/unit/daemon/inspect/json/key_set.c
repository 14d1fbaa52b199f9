#include "daemon/inspect/json/key_set.h"

#include "base/arena.h"
#include "tests/unit/unit.h"

enum {
	KEYS = 400
};

START_TEST(every_earlier_key_is_known_while_the_set_grows)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(key_set_release) struct key_set set = {0};
	struct slice keys[KEYS];

	for (int i = 0; i < KEYS; i++) {
		int repeated = 0;

		keys[i] = slice_of(arena_format(&arena, "key%d", i));
		ck_assert_int_eq(key_set_add(&set, keys[i], true), KEY_NEW);
		for (int j = 0; j <= i; j++)
			repeated += key_set_add(&set, keys[j], true) == KEY_REPEATED;
		ck_assert_int_eq(repeated, i + 1);
		ck_assert_int_eq(key_set_add(&set, SLICE("KEY0"), true), KEY_ALIKE);
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, every_earlier_key_is_known_while_the_set_grows);
}
