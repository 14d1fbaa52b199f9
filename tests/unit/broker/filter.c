#include "broker/filter.h"
#include "base/memory.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

/* Adds its letter after each piece, and its capital at the end. It refuses a piece with a '!'. */
struct marker {
	struct filter filter;
	char letter;
};

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	char letter = ((struct marker *)filter)->letter;

	if (slice_has(data, '!'))
		return REASON_DENIED;
	out->sensitive |= letter == 's';
	buffer_add(out, data);
	buffer_add_byte(out, letter);
	return REASON_NONE;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	buffer_add_byte(out, (char)(((struct marker *)filter)->letter - 'a' + 'A'));
	return REASON_NONE;
}

static void release(struct filter *filter)
{
	free(filter);
}

static void add(struct filter_chain *chain, enum filter_order order, char letter)
{
	static const struct filter_kind kind = {feed, finish, release};
	struct marker *marker = NEW(struct marker);

	*marker = (struct marker){{.kind = &kind, .held = 10}, letter};
	filter_chain_add(chain, order, &marker->filter);
}

START_TEST(filters_run_in_the_fixed_order_however_they_were_added)
{
	SCOPED(filter_chain_release) struct filter_chain chain = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);

	add(&chain, FILTER_SCRUB, 'c');
	add(&chain, FILTER_INSPECT, 'a');
	add(&chain, FILTER_INSPECT, 'b');
	filter_chain_add(&chain, FILTER_GUARD, NULL);
	ck_assert_int_eq(filter_chain_run(&chain, &SLICE("1"), &out), REASON_NONE);
	ck_assert_int_eq(filter_chain_run(&chain, NULL, &out), REASON_NONE);
	assert_slice(buffer_slice(&out), "1abcAbBcC");
	ck_assert_uint_eq(filter_chain_held(&chain), 30);
	ck_assert(!out.sensitive);
}

START_TEST(a_refusal_or_an_overflow_stops_the_chain)
{
	SCOPED(filter_chain_release) struct filter_chain chain = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(4);

	add(&chain, FILTER_GUARD, 'a');
	add(&chain, FILTER_SIGN, 'b');
	ck_assert_int_eq(filter_chain_run(&chain, &SLICE("!"), &out), REASON_DENIED);
	ck_assert_int_eq(filter_chain_run(&chain, &SLICE("1234"), &out), REASON_TOO_LARGE);
	assert_slice(buffer_slice(&out), "");
	ck_assert_int_eq(filter_chain_run(&chain, &SLICE("123"), &out), REASON_TOO_LARGE);
}

START_TEST(output_that_follows_from_a_secret_is_wiped)
{
	SCOPED(filter_chain_release) struct filter_chain chain = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);

	add(&chain, FILTER_SWAP, 's');
	add(&chain, FILTER_SIGN, 'b');
	ck_assert_int_eq(filter_chain_run(&chain, &SLICE("1"), &out), REASON_NONE);
	ck_assert(out.sensitive);
}

static enum reason feed_one_byte(struct filter *filter, struct slice data, struct buffer *out)
{
	buffer_add(out, slice_head(data, 1));
	return data.length ? filter_pause(filter, slice_skip(data, 1)) : REASON_NONE;
}

static enum reason finish_with_dot(struct filter *filter, struct buffer *out)
{
	(void)filter;
	buffer_add_byte(out, '.');
	return REASON_NONE;
}

static void free_nothing(struct filter *filter)
{
	(void)filter;
}

START_TEST(paused_filters_keep_the_order_of_their_input_and_finish_once)
{
	static const struct filter_kind kind = {feed_one_byte, finish_with_dot, free_nothing};
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);
	struct filter filters[] = {{.kind = &kind}, {.kind = &kind}};
	struct filter_chain chain = {0};

	filter_chain_add(&chain, FILTER_INSPECT, &filters[0]);
	filter_chain_add(&chain, FILTER_SCRUB, &filters[1]);
	ck_assert_int_eq(filter_chain_run(&chain, &SLICE("abc"), &out), REASON_NONE);
	ck_assert_uint_eq(filter_chain_held(&chain), 2);
	ck_assert_int_eq(filter_chain_run(&chain, &SLICE("de"), &out), REASON_NONE);
	ck_assert_int_eq(filter_chain_run(&chain, NULL, &out), REASON_NONE);
	assert_slice(buffer_slice(&out), "abc");
	while (filter_chain_is_paused(&chain))
		ck_assert_int_eq(filter_chain_run(&chain, &SLICE(""), &out), REASON_NONE);
	assert_slice(buffer_slice(&out), "abcde..");
	filter_chain_release(&chain);
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, paused_filters_keep_the_order_of_their_input_and_finish_once);
	tcase_add_test(tests, filters_run_in_the_fixed_order_however_they_were_added);
	tcase_add_test(tests, a_refusal_or_an_overflow_stops_the_chain);
	tcase_add_test(tests, output_that_follows_from_a_secret_is_wiped);
}
