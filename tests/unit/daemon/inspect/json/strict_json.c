#include "daemon/inspect/json/strict_json.h"
#include "base/buffer.h"
#include "base/json/pointer.h"
#include "tests/unit/unit.h"

static const char repeats[] = "a JSON key is repeated", invalid[] = "the body is not JSON in UTF-8",
				  alike[] = "two JSON keys differ only in letter case";

static const struct {
	const char *text, *problem;
} texts[] = {
	{" {\"a\" : {\"a\":\"a:\"}, \"b\":[{\"a\":1},{\"a\":\"}\\\\\"}]} ", ""},
	{"{\"env\":{\"proxy\":1,\"PROXY\":2},\"cut\":\"\\ud83d\"}", ""},
	{"-1.5e3", ""},
	{"{\"a\":1,\"b\":{\"c\":2},\"a\":1}", repeats},
	{"[[{\"x\":{\"a\":1,\"\\u0061\":2}}]]", repeats},
	{"{\"\\ud83d\\ude00\":1,\"😀\":2}", repeats},
	{"{\"\\/\":1,\"/\":2}", repeats},
	{"{\"\":1,\"\":2}", repeats},
	{"{\"name\":1,\"NAME\":2}", alike},
	{"{\"params\":1,\"param\\u017f\":2}", alike},
	{"{\"kind\":1,\"\\u212aınd\":2}", alike},
	{"{\"name\\u0000\":1}", "a JSON key holds NUL"},
	{"{\"\xc1\xa1\":1}", invalid},
	{"\xef\xbb\xbf{}", invalid},
	{"{}{}", invalid},
	{"", invalid},
};

static const char *problem_of(struct slice text, struct failure *failure)
{
	struct slice value;

	return strict_json_read(text, &value, failure) && strict_json_is_clear(value, failure)
	           ? ""
	           : failure->cause;
}

START_TEST(only_one_meaning_passes)
{
	struct failure failure;

	ck_assert_str_eq(problem_of(slice_of(texts[_i].text), &failure), texts[_i].problem);
}

START_TEST(values_are_found_and_decoded)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice text = SLICE(" {\"a\" : [ 1 , {\"b\":\"]\"},null ],\"Ke\\u0079\":\"É\\n\\\"X\"} ");
	struct slice value;
	struct failure failure;

	ck_assert(strict_json_read(text, &value, &failure));
	assert_slice(strict_json_text(strict_json_get(value, "key"), &arena), "É\n\"X");
	SCOPED(buffer_release) struct buffer folded = buffer_growing(text.length);
	assert_slice(strict_json_decode(&folded, strict_json_get(value, "key"), true), "É\n\"x");
	ck_assert_int_eq(strict_json_kind(strict_json_get(value, "b")), STRICT_ABSENT);

	struct strict_json_walk walk = {.rest = strict_json_get(value, "a")};
	const char *items[] = {"1", "{\"b\":\"]\"}", "null"};
	for (size_t i = 0; i < COUNT_OF(items); i++) {
		ck_assert(strict_json_next(&walk));
		assert_slice(walk.value, items[i]);
	}
	ck_assert(!strict_json_next(&walk));
}

START_TEST(size_and_depth_are_limited)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(STRICT_JSON_MAX + 1);
	struct failure failure;

	for (int i = 0; i < JSON_DEPTH_MAX + _i; i++)
		buffer_add_text(&text, "{\"a\":");
	buffer_add_text(&text, "1");
	for (int i = 0; i < JSON_DEPTH_MAX + _i; i++)
		buffer_add_text(&text, "}");
	ck_assert_str_eq(problem_of(buffer_slice(&text), &failure),
	                 _i ? "the JSON is more than 128 levels deep" : "");
	buffer_truncate(&text, 0);
	buffer_format(&text, "\"%*s\"", STRICT_JSON_MAX - 3 + _i, "");
	buffer_add_text(&text, " ");
	ck_assert_str_eq(problem_of(buffer_slice(&text), &failure),
	                 _i ? "the JSON is larger than 16 MiB" : "");
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, only_one_meaning_passes, texts);
	tcase_add_test(tests, values_are_found_and_decoded);
	tcase_add_loop_test(tests, size_and_depth_are_limited, 0, 2);
}
