#include "daemon/audit/export/protobuf.h"

#include "tests/unit/unit.h"

START_TEST(a_long_message_is_wrapped_and_found)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1024);
	char text[200];

	protobuf_add_fixed64(&out, 1, 7);

	size_t start = buffer_length(&out);
	protobuf_add_string(&out, 2, slice_make(memset(text, 'a', sizeof text), sizeof text));
	protobuf_add_varint(&out, 300, UINT64_MAX);
	protobuf_add_string(&out, 3, SLICE("\xc3\xa9\xff"));
	protobuf_wrap(&out, 4, start);

	struct slice inner = protobuf_find(buffer_slice(&out), 4).bytes;
	assert_slice(slice_head(inner, 4), "\x12\xc8\x01"
	                                   "a");
	ck_assert_uint_eq(protobuf_find(inner, 300).number, UINT64_MAX);
	assert_slice(protobuf_find(inner, 3).bytes, "\xc3\xa9\xef\xbf\xbd");
	for (size_t length = 0; length < buffer_length(&out); length++)
		assert_slice(protobuf_find(slice_head(buffer_slice(&out), length), 4).bytes, "");
}
END_TEST

static const char *const broken[] = {
	"\x12\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01x",
	"\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
	"\x13\x12\x01x",
	"<html>Bad Gateway</html>",
};

START_TEST(a_broken_message_has_no_field)
{
	struct protobuf_value value = protobuf_find(slice_of(broken[_i]), 2);

	ck_assert_uint_eq(value.number, 0);
	assert_slice(value.bytes, "");
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, a_long_message_is_wrapped_and_found);
	unit_add_rows(tests, a_broken_message_has_no_field, broken);
}
