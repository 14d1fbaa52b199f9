#include "tests/unit/base/json/string_paths.h"
#include "tests/unit/unit.h"

#include <jansson.h>

START_TEST(the_paths_agree_on_random_texts)
{
	char text[PATHS_TEXT_MAX] = "";

	ck_assert_msg(paths_agree_on_random_texts(10000, text), "%.*s", PATHS_TEXT_MAX, text);
}
END_TEST

START_TEST(the_paths_agree_on_every_byte)
{
	char text[PATHS_TEXT_MAX];

	ck_assert_msg(paths_agree_on_every_byte(text), "%.*s", PATHS_TEXT_MAX, text);
}
END_TEST

START_TEST(jansson_takes_the_same_for_utf8)
{
	static const char seconds[] = "a\x80\x8f\x90\x9f\xa0\xbf\xc0";

	for (unsigned first = 0x80; first <= 0xff; first++) {
		for (size_t i = 0; i < 4 * strlen(seconds); i++) {
			char text[] = {(char)first, seconds[i / 4], '\x80', '\xbf', 0};
			size_t length = 1 + i % 4;
			struct string_scan scan = {0};
			SCOPED(json_decrefp) json_t *peer = json_stringn(text, length);

			text[length] = '"';
			size_t end = string_scan_scalar(&scan, slice_make(text, length + 1), true);
			ck_assert_int_eq(end == length && !scan.is_invalid, peer != NULL);
		}
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, the_paths_agree_on_random_texts);
	tcase_add_test(tests, the_paths_agree_on_every_byte);
	tcase_add_test(tests, jansson_takes_the_same_for_utf8);
}
