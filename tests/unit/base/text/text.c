#include "base/text/text.h"
#include "tests/unit/unit.h"

static const struct {
	struct slice bytes;
	const char *text; /* NULL if the bytes are invalid */
} files[] = {
	{SLICE_INIT("plain"), "plain"},
	{SLICE_INIT("\xef\xbb\xbfx"), "x"},
	{SLICE_INIT("\xff\xfex\0\x3d\xd8\0\xde"), "x\U0001f600"},
	{SLICE_INIT("\xfe\xff\0x\xdb\xff\xdf\xff"), "x\xf4\x8f\xbf\xbf"},
	{SLICE_INIT("\xfe\xff\xd7\xff\xe0\0"), "\ud7ff\ue000"},
	{SLICE_INIT("\xfe\xff\xd8\x3d"), NULL},
	{SLICE_INIT("\xfe\xff\xd8\x3d\0x"), NULL},
	{SLICE_INIT("\xfe\xff\xde\0\xde\0"), NULL},
	{SLICE_INIT("\xfe\xff\0"), NULL},
};

START_TEST(a_file_is_decoded_by_its_byte_order_mark)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(64);

	ck_assert_int_eq(text_decode(&out, files[_i].bytes), files[_i].text != NULL);
	if (files[_i].text)
		assert_slice(buffer_slice(&out), files[_i].text);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_file_is_decoded_by_its_byte_order_mark, files);
}
