#include "broker/swap/body_index.h"
#include "tests/unit/unit.h"

enum {
	ROOM = 1024 * 1024,
	STEP_BYTES_MAX = 16 * 1024,
};

static struct arena arena;
static struct buffer body;
static size_t steps;

static void set_up(void)
{
	body = buffer_growing(ROOM);
}

static void tear_down(void)
{
	buffer_release(&body);
	arena_release(&arena);
}

static void repeat(const char *text, size_t count)
{
	while (count--)
		buffer_add_text(&body, text);
}

/* NULL if the body is refused. */
static struct body_index *index_body(enum place_kind kind)
{
	static const struct place places[] = {{PLACE_FORM, SLICE_INIT("api_key")},
	                                      {PLACE_JSON, SLICE_INIT("/key")},
	                                      {PLACE_QUERY, SLICE_INIT("q")}};
	struct body_index *index = body_index_new(kind, buffer_slice(&body), &arena);
	bool has_more = true;

	body_index_look_for(index, (struct places){places, COUNT_OF(places)});
	for (steps = 0; has_more; steps++)
		if (body_index_step(index, &has_more) != REASON_NONE)
			return NULL;
	return index;
}

START_TEST(a_form_keeps_only_the_pairs_that_could_be_in_a_place)
{
	static const char *const kept[] = {"api_key=1", "API%2DKEY=2", "x=3;api_key=4", "api_key"};

	/* Each round has the end of a step at another byte of the pairs. */
	for (size_t length = STEP_BYTES_MAX - 80; length <= STEP_BYTES_MAX; length++) {
		buffer_truncate(&body, 0);
		repeat("z", length);
		buffer_add_text(&body, "&api_key=1&&q=api_key&API%2DKEY=2&x=3;api_key=4&y=;&api_key");

		struct body_index *index = index_body(PLACE_FORM);
		ck_assert_uint_eq(index->pair_count, COUNT_OF(kept));
		for (size_t i = 0; i < COUNT_OF(kept); i++)
			assert_slice(index->pairs[i], kept[i]);
	}
}

static const struct {
	const char *text, *value;
} values[] = {
	{"{\"\\u006bey\":\"a\\\"b\",\"z\":true}", "\"a\\\"b\""},
	{"{\"keys\":1,\"key\":-12.5e3}", "-12.5e3"},
	{"{\"key\":null}", "null"},
	{"{\"key\":\"\"}", "\"\""},
};

START_TEST(a_json_value_is_whole_wherever_a_step_ends)
{
	for (size_t cut = 0; cut <= strlen(values[_i].text); cut++) {
		struct slice value;

		buffer_truncate(&body, 0);
		repeat(" ", STEP_BYTES_MAX - cut);
		buffer_add_text(&body, values[_i].text);
		ck_assert(body_index_find(index_body(PLACE_JSON), SLICE("/key"), &value) == JSON_FOUND);
		assert_slice(value, values[_i].value);
	}
}

static const struct {
	enum place_kind kind;
	const char *start, *middle, *end;
	size_t step_bytes;
} costly[] = {
	{PLACE_FORM, "", "a&", "", 1024},
	{PLACE_FORM, "a=", "%41", "", STEP_BYTES_MAX},
	{PLACE_JSON, "[", "0,", "0]", 1024},
	{PLACE_JSON, "{\"", "\\n", "\":0}", STEP_BYTES_MAX},
};

START_TEST(a_long_body_takes_many_steps)
{
	buffer_add_text(&body, costly[_i].start);
	repeat(costly[_i].middle, 100000);
	buffer_add_text(&body, costly[_i].end);
	ck_assert_ptr_nonnull(index_body(costly[_i].kind));
	ck_assert_uint_ge(steps, buffer_length(&body) / costly[_i].step_bytes);
}

START_TEST(what_is_found_is_limited)
{
	bool is_over = _i;

	repeat("api_key=&", INDEXED_PAIRS_MAX + is_over);
	ck_assert(!index_body(PLACE_FORM) == is_over);
	buffer_truncate(&body, 0);
	buffer_add_text(&body, "{\"key\":\"");
	repeat("a", INDEXED_BYTES_MAX - strlen("\"\"") + is_over);
	buffer_add_text(&body, "\"}");
	ck_assert(!index_body(PLACE_JSON) == is_over);
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, a_form_keeps_only_the_pairs_that_could_be_in_a_place);
	unit_add_rows(tests, a_json_value_is_whole_wherever_a_step_ends, values);
	unit_add_rows(tests, a_long_body_takes_many_steps, costly);
	tcase_add_loop_test(tests, what_is_found_is_limited, 0, 2);
}
