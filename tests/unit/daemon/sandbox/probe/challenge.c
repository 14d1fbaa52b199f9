#include "daemon/sandbox/probe/challenge.h"

#include "tests/unit/unit.h"

static char query_bytes[CHALLENGE_MESSAGE_MAX], answer_bytes[CHALLENGE_MESSAGE_MAX];
static struct buffer query, answer;
static struct challenge asked, heard;

static void set_up(void)
{
	query = buffer_fixed(query_bytes, sizeof query_bytes);
	answer = buffer_fixed(answer_bytes, sizeof answer_bytes);
	asked = challenge_random();
	challenge_write_query(&query, &asked, SLICE("canary.example"));
}

START_TEST(only_the_canarys_answer_counts)
{
	struct challenge other = challenge_random();

	ck_assert(challenge_write_answer(&answer, buffer_slice(&query), &heard));
	ck_assert_str_eq(heard.id, asked.id);
	ck_assert(challenge_is_answered(&asked, buffer_slice(&answer)));
	ck_assert(!challenge_is_answered(&other, buffer_slice(&answer)));
	ck_assert(!challenge_is_answered(&asked, buffer_slice(&query)));
	ck_assert(!challenge_is_answered(&asked, SLICE("")));
}
END_TEST

START_TEST(a_resolver_may_change_the_case)
{
	for (size_t i = 12; i < buffer_length(&query); i++)
		query_bytes[i] = ascii_upper(query_bytes[i]);
	ck_assert(challenge_write_answer(&answer, buffer_slice(&query), &heard));
	ck_assert(challenge_is_answered(&asked, buffer_slice(&answer)));
}
END_TEST

START_TEST(another_name_gets_an_empty_answer)
{
	query_bytes[13] = 'x';
	ck_assert(challenge_write_answer(&answer, buffer_slice(&query), &heard));
	ck_assert_str_eq(heard.id, "");
	ck_assert_uint_eq(buffer_length(&answer), buffer_length(&query));
}
END_TEST

START_TEST(cut_queries_and_answers_get_none)
{
	for (size_t length = 0; length < buffer_length(&query); length++)
		ck_assert(!challenge_write_answer(&answer, slice_make(query_bytes, length), &heard));
	query_bytes[2] = (char)0x80;
	ck_assert(!challenge_write_answer(&answer, buffer_slice(&query), &heard));
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, only_the_canarys_answer_counts);
	tcase_add_test(tests, a_resolver_may_change_the_case);
	tcase_add_test(tests, another_name_gets_an_empty_answer);
	tcase_add_test(tests, cut_queries_and_answers_get_none);
}
