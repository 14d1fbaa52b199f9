#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "base/text/plain.h"
#include "tests/unit/unit.h"

#include <jansson.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <time.h>

START_TEST(base64_and_hex_round_trip)
{
	unsigned char bytes[256], expected[400];

	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = (unsigned char)(i * 77);
	for (size_t length = 0; length <= sizeof bytes; length++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(600), back = buffer_growing(600);
		struct slice input = slice_make(bytes, length);

		base64_encode(&text, input);
		EVP_EncodeBlock(expected, bytes, (int)length);
		assert_slice(buffer_slice(&text), (char *)expected);
		ck_assert(base64_decode(&back, buffer_slice(&text)) &&
		          slice_equal(buffer_slice(&back), input));
		buffer_release(&text);
		buffer_release(&back);
		hex_encode(&text, input);
		ck_assert(hex_decode(&back, buffer_slice(&text)) &&
		          slice_equal(buffer_slice(&back), input));
	}
}
END_TEST

START_TEST(refuses_broken_codes)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);

	ck_assert(base64_decode(&out, SLICE("YQ")));
	assert_slice(buffer_slice(&out), "a");
	ck_assert(!base64_decode(&out, SLICE("Y")) && !base64_decode(&out, SLICE("Y=Q=")));
	ck_assert(!base64_decode(&out, SLICE("YQ===")) && !base64_decode(&out, SLICE("YQ\0")));
	ck_assert(!hex_decode(&out, SLICE("abc")) && !hex_decode(&out, SLICE("zz")));
}
END_TEST

static const struct {
	void (*convert)(struct buffer *, struct slice);
	const char *from, *to;
} conversions[] = {
	{percent_decode, "a%2fb%2541+", "a/b%41+"},
	{percent_decode, "%%41%4%zz%", "%A%4%zz%"},
	{printable_encode, "\xc3\xa9\xf0\x9f\x98\x80", "\xc3\xa9\xf0\x9f\x98\x80"},
	{printable_encode, "\x1b\n\x7f\xc2\x9b", "\\x1b\\x0a\\x7f\\xc2\\x9b"},
	{printable_encode, "\xe2\x80\xae", "\\xe2\\x80\\xae"},
	{printable_encode, "\xc0\xaf\xed\xa0\x80", "\\xc0\\xaf\\xed\\xa0\\x80"},
	{printable_encode, "\xf4\x90\x80\x80\xe2\x82", "\\xf4\\x90\\x80\\x80\\xe2\\x82"},
};

START_TEST(converts_text)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);

	conversions[_i].convert(&out, slice_of(conversions[_i].from));
	assert_slice(buffer_slice(&out), conversions[_i].to);
}
END_TEST

START_TEST(writes_json)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(200);

	jsonw_open(&out, NULL, '{');
	jsonw_open(&out, "a", '[');
	jsonw_text(&out, NULL, "[");
	jsonw_text(&out, NULL, NULL);
	jsonw_number(&out, NULL, 0);
	jsonw_close(&out, ']');
	jsonw_boolean(&out, "b", true);
	jsonw_string(&out, "c", SLICE("\"\\\0\xff\xc3\xa9"));
	jsonw_close(&out, '}');
	assert_slice(buffer_slice(&out),
	             "{\"a\":[\"[\",null,0],\"b\":true,\"c\":\"\\\"\\\\\\u0000\\u00ff\xc3\xa9\"}");
}
END_TEST

START_TEST(any_bytes_give_valid_json)
{
	for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
		const uint8_t bytes[] = {(uint8_t)(pair >> 8), (uint8_t)pair, 0xa8};
		char storage[32];
		struct buffer out = buffer_fixed(storage, sizeof storage);

		jsonw_string(&out, NULL, slice_make(bytes, sizeof bytes));
		json_t *value = json_loads(buffer_text(&out), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		if (!json_is_string(value))
			ck_abort_msg("bytes %04x gave %s", pair, storage);
		json_decref(value);
	}
}
END_TEST

START_TEST(formats_every_day_as_gmtime_does)
{
	for (int64_t day = 0; day < 160000; day++) {
		int64_t wall = day * DAY + day * 7654321 % DAY;
		time_t seconds = (time_t)(wall / SECOND);
		char storage[32], expected[32];
		struct buffer out = buffer_fixed(storage, sizeof storage);
		struct tm parts;

		size_t length = strftime(expected, sizeof expected, "%FT%T", gmtime_r(&seconds, &parts));
		snprintf(expected + length, sizeof expected - length, ".%03dZ", (int)(wall % SECOND));
		clock_format(&out, wall);
		if (strcmp(buffer_text(&out), expected) != 0)
			ck_abort_msg("%s, not %s", storage, expected);
	}
}
END_TEST

/* The text is long enough for each of the three loops. */
START_TEST(plain_text_ends_at_any_other_byte)
{
	char text[16 + 8 + 7];

	for (size_t at = 0; at < sizeof text; at++) {
		for (int byte = 0; byte <= UINT8_MAX; byte++) {
			bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
			memset(text, at % 2 ? ' ' : '~', sizeof text);
			text[at] = (char)byte;
			if (plain_length(slice_make(text, sizeof text)) != (is_plain ? sizeof text : at))
				ck_abort_msg("byte %d at %zu", byte, at);
		}
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, plain_text_ends_at_any_other_byte);
	tcase_add_test(tests, base64_and_hex_round_trip);
	tcase_add_test(tests, refuses_broken_codes);
	unit_add_rows(tests, converts_text, conversions);
	tcase_add_test(tests, writes_json);
	tcase_add_test(tests, any_bytes_give_valid_json);
	tcase_add_test(tests, formats_every_day_as_gmtime_does);
}
