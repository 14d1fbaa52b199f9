/*
 * Runs the comparisons of string_paths.h with no test library, so that a cross compiler can build
 * it. tests/e2e/install/test_neon.py runs it for arm64.
 */
#include "tests/unit/base/json/string_paths.h"

#include <stdio.h>

int main(void)
{
	char text[PATHS_TEXT_MAX] = "";

	if (!string_vector_is_supported())
		puts("there is no vector path");
	else if (!paths_agree_on_every_byte(text) || !paths_agree_on_random_texts(50000, text))
		printf("the paths differ on %.*s\n", PATHS_TEXT_MAX, text);
	else
		puts("the paths agree");
	return 0;
}
