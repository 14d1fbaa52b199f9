#include "broker/sources/post.h"
#include "base/os/file.h"
#include "tests/unit/unit.h"

#include <unistd.h>

START_TEST(a_post_and_an_answer_arrive_whole)
{
	SCOPED(buffer_release) struct buffer frame = buffer_growing(1024);
	struct post post = {SLICE("https://a.test/"), SLICE("A: b\n"), SLICE("{}")}, got;
	struct post_answer answer = {429, 7000, SLICE("later")}, heard;
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	ck_assert(post_write(ends[1], &post) && post_write_answer(ends[1], &answer));
	close(ends[1]);
	ck_assert(post_read(ends[0], &frame, &got));
	assert_slice(got.url, "https://a.test/");
	assert_slice(got.headers, "A: b\n");
	assert_slice(got.body, "{}");
	ck_assert(post_read_answer(ends[0], &frame, &heard));
	ck_assert(heard.status == 429 && heard.retry_after == 7000);
	assert_slice(heard.body, "later");
	ck_assert(!post_read(ends[0], &frame, &got));
	close(ends[0]);
}

static const struct slice broken[] = {
	SLICE_INIT("\0\0"),                               /* half a length */
	SLICE_INIT("\0\0\0\14\0\0\0\0"),                  /* cut short */
	SLICE_INIT("\377\377\377\377x"),                  /* over the limit */
	SLICE_INIT("\0\0\0\4\0\0\0\1"),                   /* a field passes the frame's end */
	SLICE_INIT("\0\0\0\15\0\0\0\0\0\0\0\0\0\0\0\0x"), /* a byte is left over */
};

START_TEST(a_broken_frame_is_refused)
{
	SCOPED(buffer_release) struct buffer frame = buffer_growing(1024);
	struct post post;
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	ck_assert(file_write_all(ends[1], broken[_i]));
	close(ends[1]);
	ck_assert(!post_read(ends[0], &frame, &post));
	close(ends[0]);
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, a_post_and_an_answer_arrive_whole);
	unit_add_rows(tests, a_broken_frame_is_refused, broken);
}
