#include "daemon/inspect/plain_reading.h"

#include "tests/unit/compress.h"
#include "tests/unit/unit.h"

static bool exists(const char *type, struct slice sent)
{
	struct field field = {SLICE("Content-Type"), slice_of(type)};

	return plain_reading_exists(&(struct message){.fields = {&field, 1}}, sent);
}

static const struct {
	struct slice sent;
	bool as_json, as_graphql;
} cases[] = {
	{SLICE_INIT("{\"\x80\x01\":1}\x90"), true, true},
	{SLICE_INIT("\r\n [ { \"a\""), true, false},
	{SLICE_INIT("[\"\x90\\\"\",null,{\"a\""), true, false},
	{SLICE_INIT("\xff\xfe{\0\"\0"), true, false},
	{SLICE_INIT("02a00000\x90"), true, true},
	{SLICE_INIT(", mutation{a}"), false, true},
	{SLICE_INIT("#\x90\n{a}"), false, true},
	{SLICE_INIT("[\"\x90\"\x90{\""), false, false},
	{SLICE_INIT("\r\x90{\""), false, false},
	{SLICE_INIT("02a0\x90"), false, false},
};

START_TEST(text_that_a_server_could_read_is_found)
{
	ck_assert(exists("application/json", cases[_i].sent) == cases[_i].as_json);
	ck_assert(exists("application/graphql", cases[_i].sent) ==
	          (cases[_i].as_json || cases[_i].as_graphql));
}

START_TEST(what_real_encoders_write_has_no_plain_reading)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);

	for (unsigned i = 0; i < 200; i++) {
		SCOPED(arena_release) struct arena arena = {0};
		buffer_format(&text, "{\"query\":\"{ field%u }\"}", i * i);
		ck_assert(!exists("application/json", compressed(&arena, _i, buffer_slice(&text))));
	}
}

void unit_suite(TCase *tests)
{
	tcase_add_loop_test(tests, text_that_a_server_could_read_is_found, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, what_real_encoders_write_has_no_plain_reading, 0, FORMAT_COUNT);
}
