/*
 * Fuzzes the scanning of JSON strings. The vector path must give the same result as the scalar
 * path, wherever the input is cut, and must read nothing beyond the input.
 */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/base/json/string_paths.h"

void fuzz_one(struct slice input)
{
	struct slice text = fuzz_copy(slice_head(input, PATHS_TEXT_MAX));

	REQUIRE(paths_agree_uncut(input, true) && paths_agree_uncut(input, false));
	REQUIRE(paths_agree_at_every_cut(text, chance_below(&fuzz_chance, 4) > 0));
}
