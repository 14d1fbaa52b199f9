#include "base/json/pointer.h"
#include "base/buffer.h"
#include "tests/unit/chance.h"
#include "tests/unit/unit.h"

#include <jansson.h>

static const struct {
	const char *text, *pointer;
	enum json_search result;
	const char *value;
} searches[] = {
	{" {\"a\" : [1, {\"b\":\"x\\\"\"} ] } ", "/a/1/b", JSON_FOUND, "\"x\\\"\""},
	{"{\"a/~\":-1.5e+3}", "/a~1~0", JSON_FOUND, "-1.5e+3"},
	{"{\"\":null}", "/", JSON_FOUND, "null"},
	{"{\"\\u006bey\":1}", "/key", JSON_FOUND, "1"},
	{"{\"cl\\u00e9\":1}", "/clé", JSON_FOUND, "1"},
	{"{\"A\":{\"b\":1}}", "/a/b", JSON_SIMILAR, "1"},
	{"{\"\\u212aeyſ\":1}", "/keys", JSON_SIMILAR, "1"},
	{"{\"a\":{\"b\":1},\"A\":{\"b\":1}}", "/a/b", JSON_REPEATED, NULL},
	{"{\"b\":{\"a\":1},\"aa\":1}", "/a", JSON_ABSENT, NULL},
	{"[\"\xc1\x9c\"]", "/1", JSON_ABSENT, NULL}, /* an overlong backslash escapes nothing */
	{"{\"a\":1,}", "/a", JSON_INVALID, NULL},
	{"{\"a\":1}{}", "/a", JSON_INVALID, NULL},
	{"", "/a", JSON_INVALID, NULL},
};

START_TEST(a_pointer_finds_its_value)
{
	struct slice value;

	ck_assert_int_eq(json_scan(slice_of(searches[_i].text), slice_of(searches[_i].pointer), &value),
	                 searches[_i].result);
	if (searches[_i].value)
		assert_slice(value, searches[_i].value);
}

START_TEST(depth_is_limited)
{
	char text[2 * (JSON_DEPTH_MAX + 1)];
	size_t depth = (size_t)_i;
	struct slice value;

	memset(text, '[', depth);
	memset(text + depth, ']', depth);
	ck_assert_int_eq(json_scan(slice_make(text, 2 * depth), SLICE("/a"), &value),
	                 depth > JSON_DEPTH_MAX ? JSON_TOO_DEEP : JSON_ABSENT);
}

/* Rewrites each @ by a rule of the grammar, and the last ones as scalars. */
static void generate(struct chance *chance, struct buffer *text)
{
	static const char *const values[] = {
		"{\"a\":@}", "{ \"b\" :@,\n\"\\u0061\": @}", "[@,@]", "[ @ ]", "{}", "[]"};
	static const char *const scalars[] = {"0",     "-1.50", "2E-1", "true",
	                                      "false", "null",  "\"\"", "\"a\\n\\\\\\\"\\u0041\""};

	buffer_add_text(text, "@");
	for (int round = 0; round < 4; round++) {
		struct buffer next = buffer_growing(text->limit);
		struct slice rest = buffer_slice(text), before;
		while (slice_cut(&rest, '@', &before)) {
			buffer_add(&next, before);
			buffer_add_text(&next,
			                round < 3 ? CHANCE_PICK(chance, values) : CHANCE_PICK(chance, scalars));
		}
		buffer_add(&next, before);
		buffer_release(text);
		*text = next;
	}
}

static void compare_with_jansson(struct slice text)
{
	const size_t flags = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
	json_error_t error;
	json_t *root = json_loadb(text.data, text.length, flags, &error);
	json_t *wanted = json_array_get(json_object_get(root, "a"), 0);
	struct slice value;
	enum json_search result = json_scan(text, SLICE("/a/0"), &value);

	ck_assert_msg((result == JSON_INVALID) == !root ||
	                  json_error_code(&error) == json_error_numeric_overflow,
	              "%.*s", SLICE_ARGS(text));
	if (wanted) {
		ck_assert_msg(result == JSON_FOUND, "%.*s", SLICE_ARGS(text));
		json_t *found = json_loadb(value.data, value.length, flags, NULL);
		ck_assert(json_is_array(wanted) || json_is_object(wanted) || json_equal(found, wanted));
		json_decref(found);
	} else if (root) {
		ck_assert_msg(result == JSON_ABSENT, "%.*s", SLICE_ARGS(text));
	}
	json_decref(root);
}

START_TEST(it_agrees_with_jansson)
{
	static const char noise[] = {'{', '}', '[', ']', '"', '\\', ',',  ':', '.',
	                             '-', '+', 'e', '1', ' ', '\n', '\f', 'u'};
	struct chance chance = chance_seeded(_i);

	for (int round = 0; round < 300; round++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(4096);
		generate(&chance, &text);
		compare_with_jansson(buffer_slice(&text));
		compare_with_jansson(slice_head(buffer_slice(&text), chance_below(&chance, text.end)));
		for (int change = 0; change < 2; change++) {
			size_t place = chance_below(&chance, text.end);
			text.data[place] = CHANCE_PICK(&chance, noise);
			compare_with_jansson(buffer_slice(&text));
		}
	}
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_pointer_finds_its_value, searches);
	tcase_add_loop_test(tests, depth_is_limited, JSON_DEPTH_MAX - 1, JSON_DEPTH_MAX + 2);
	tcase_add_loop_test(tests, it_agrees_with_jansson, 0, 8);
}
