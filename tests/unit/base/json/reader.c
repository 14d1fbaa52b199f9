#include "base/json/reader.h"
#include "tests/unit/chance.h"
#include "tests/unit/unit.h"

#include <jansson.h>

/* Writes each event as a letter and its text. False unless it is one whole document. */
static bool describe_with(struct json_event (*next)(struct json_reader *, struct slice *),
                          struct buffer *out, struct slice text, size_t piece_length)
{
	struct json_reader reader = {0};
	bool is_in_token = false;

	for (; text.length; text = slice_skip(text, piece_length)) {
		struct slice piece = slice_head(text, piece_length);
		for (struct json_event event; (event = next(&reader, &piece)).token != JSON_TOKEN_NONE;) {
			if (event.token >= JSON_TOKEN_INVALID)
				return false;
			if (!is_in_token)
				buffer_format(out, "%s%c", buffer_length(out) ? " " : "", "-oackswx"[event.token]);
			buffer_add(out, event.text);
			is_in_token = event.is_partial;
		}
	}
	return json_reader_is_whole(&reader);
}

static bool describe(struct buffer *out, struct slice text, size_t piece_length)
{
	return describe_with(json_reader_next, out, text, piece_length);
}

static const struct {
	const char *text, *events; /* NULL if it is invalid */
} documents[] = {
	{" {\"a\\\"\" : [1, -0.5e+3, true, null], \"\":{}} ",
     "o{ ka\\\" a[ w1 w-0.5e+3 wtrue wnull c] k o{ c} c}"},
	{"\"\\u00e9\xff\"", "s\\u00e9\xff"},
	{"12", "w12"},
	{"", NULL},
	{"01", NULL},
	{"1.", NULL},
	{"[1,]", NULL},
	{"{\"a\":1,}", NULL},
	{"{\"a\" 1}", NULL},
	{"[1}", NULL},
	{"{} {}", NULL},
	{"1,2", NULL},
	{"tru", NULL},
	{"\"\\u00g0\"", NULL},
	{"\"\\x\"", NULL},
	{"\"\n\"", NULL},
};

START_TEST(events_do_not_depend_on_the_pieces)
{
	struct slice text = slice_of(documents[_i].text);

	for (size_t length = 1; length <= text.length + 1; length++) {
		SCOPED(buffer_release) struct buffer events = buffer_growing(1000);
		ck_assert_int_eq(describe(&events, text, length), documents[_i].events != NULL);
		if (documents[_i].events)
			assert_slice(buffer_slice(&events), documents[_i].events);
	}
}
END_TEST

static const struct {
	const char *text, *events;
} skimmed[] = {
	{" {\"a\\\"\" : [-0.5e+3, null]} ", "o{ sa\\\" x: a[ w-0.5e+3 x, wnull c] c}"},
	{"\"\\\\\"\"\\\\\\\"\"", "s\\\\ s\\\\\\\""},
	{"]{NaN 01,,\"\\x\n\"#}{}", "c] o{ wNaN w01 x, x, s\\x\n x# c} o{ c}"},
	{"\"open", "sopen"},
};

START_TEST(skimming_goes_on_past_any_fault)
{
	struct slice text = slice_of(skimmed[_i].text);

	for (size_t length = 1; length <= text.length; length++) {
		SCOPED(buffer_release) struct buffer events = buffer_growing(1000);
		describe_with(json_reader_skim, &events, text, length);
		assert_slice(buffer_slice(&events), skimmed[_i].events);
	}
}
END_TEST

static const struct {
	const char *text;
	bool is_utf8;
} encoded[] = {
	{"{\"\u00e9\":\"\u20ac\U0001f600\"}", true},
	{"{\"\xc3\":1}", false},
	{"[\"\xe2\x82\",\"\xac\"]", false},
	{"\"\xed\xa0\x80\"", false},
};

static struct json_event next_in_utf8(struct json_reader *reader, struct slice *input)
{
	reader->checks_utf8 = true;
	return json_reader_next(reader, input);
}

START_TEST(utf8_is_checked_if_asked)
{
	struct slice text = slice_of(encoded[_i].text);

	for (size_t length = 1; length <= text.length; length++) {
		SCOPED(buffer_release) struct buffer events = buffer_growing(1000);
		ck_assert(describe(&events, text, length));
		ck_assert_int_eq(describe_with(next_in_utf8, &events, text, length), encoded[_i].is_utf8);
	}
}
END_TEST

START_TEST(depth_is_limited)
{
	for (size_t depth = JSON_DEPTH_MAX - 1; depth <= JSON_DEPTH_MAX + 1; depth++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(1000);
		SCOPED(buffer_release) struct buffer events = buffer_growing(10000);
		for (size_t i = 0; i < 2 * depth; i++)
			buffer_add_byte(&text, i < depth ? '[' : ']');
		ck_assert_int_eq(describe(&events, buffer_slice(&text), 7), depth <= JSON_DEPTH_MAX);
	}
}
END_TEST

START_TEST(jansson_accepts_the_same)
{
	static const char *const tokens[] = {"{", "}", "[", "]", ",", ":",    "\"a\"", "\"a\":",
	                                     "0", "1", "-", ".", " ", "null", "\"",    "\\"};
	struct chance chance = chance_seeded(0);
	size_t valid = 0;

	for (size_t round = 0; round < 20000; round++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(1000);
		SCOPED(buffer_release) struct buffer events = buffer_growing(1000);
		for (size_t count = 1 + chance_below(&chance, 6); count--;)
			buffer_add_text(&text, CHANCE_PICK(&chance, tokens));

		SCOPED(json_decrefp) json_t *peer = json_loads(buffer_text(&text), JSON_DECODE_ANY, NULL);
		if (describe(&events, buffer_slice(&text), 1 + round % 4) != (peer != NULL))
			ck_abort_msg("%s", buffer_text(&text));
		valid += peer != NULL;
	}
	ck_assert_uint_gt(valid, 500);
}
END_TEST

START_TEST(escapes_are_decoded)
{
	char room[32];
	struct buffer out = buffer_fixed(room, sizeof room);

	json_unescape(&out, SLICE("a\\n\\/\\\\\\u00e9\\ud83d\\ude00\\ud83d!\\ude00"));
	assert_slice(buffer_slice(&out), "a\n/\\\u00e9\U0001f600\ufffd!\ufffd");
	out = buffer_fixed(room, 3);
	json_unescape(&out, SLICE("abcd"));
	assert_slice(buffer_slice(&out), "abc");
	ck_assert(out.overflowed);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, events_do_not_depend_on_the_pieces, documents);
	unit_add_rows(tests, skimming_goes_on_past_any_fault, skimmed);
	unit_add_rows(tests, utf8_is_checked_if_asked, encoded);
	tcase_add_test(tests, depth_is_limited);
	tcase_add_test(tests, jansson_accepts_the_same);
	tcase_add_test(tests, escapes_are_decoded);
}
