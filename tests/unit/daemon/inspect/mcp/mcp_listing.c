#include "daemon/inspect/mcp/mcp_listing.h"
#include "tests/unit/filtering.h"
#include "tests/unit/policy/fixture.h"

#define LIST(tools) "{\"result\":{\"tools\":[" tools "],\"n\":[1,2]}}"
#define SHOWN "{\"x\":[1,2],\"name\":\"a\"}"
#define HIDDEN "{\"name\":\"b\",\"x\":{\"name\":\"a\"}}"

static struct policy *policy;
static struct target target;
static struct inspection inspection;

static void set_up(void)
{
	policy = fixture_sandbox("mcp: [{endpoint: a.test/mcp, tools: [a]}]");
	target = fixture_target("POST https://a.test/mcp");
	inspection = (struct inspection){.sandbox = policy->sandboxes, .target = &target};
}

static void tear_down(void)
{
	policy_release(&policy);
}

static const struct {
	bool is_stream;
	const char *sent, *passed; /* NULL if it is refused */
} answers[] = {
	{false, LIST(SHOWN " , " SHOWN), LIST(SHOWN " , " SHOWN)},
	{false, LIST(HIDDEN), LIST("")},
	{false, LIST(HIDDEN "," HIDDEN "," SHOWN "," HIDDEN "," SHOWN "," HIDDEN),
     LIST(SHOWN "," SHOWN)},
	{false, LIST("12,\"a\",[\"a\"],{},{\"name\":1}," SHOWN ",null"), LIST(SHOWN)},
	{false, "[" LIST(SHOWN) ",1," LIST(HIDDEN "," SHOWN) "]",
     "[" LIST(SHOWN) ",1," LIST(SHOWN) "]"},
	{false, "{\"tools\":[" HIDDEN "]}", "{\"tools\":[" HIDDEN "]}"},
	{false, "not JSON", "not JSON"},
	{false, LIST(HIDDEN) "}", NULL},
	{false, LIST("{\"name\":\"a\",\"Name\":\"b\"}"), NULL},
	{false, "{\"Result\":{},\"result\":{\"tools\":[" HIDDEN "]}}", NULL},
	{true, ": a\r\ndata: " LIST(SHOWN) "\r\nid: 1\r\n\r\n",
     ": a\r\ndata: " LIST(SHOWN) "\r\nid: 1\r\n\r\n"},
	{true, "data: " LIST(HIDDEN "\rid: 1\rdata:," SHOWN) "\r\r",
     "id: 1\ndata: " LIST("\ndata:" SHOWN) "\n\r"},
	{true, "data: ping\n\ndata:" LIST(SHOWN ",\ndata:" HIDDEN) "\n\ndata: {",
     "data: ping\n\ndata:" LIST(SHOWN) "\n\n"},
	{true, "data: {\n\n", NULL},
};

START_TEST(tools_are_hidden_wherever_the_answer_is_cut)
{
	struct slice sent = slice_of(answers[_i].sent);

	for (size_t cut = 0; cut < sent.length; cut++) {
		SCOPED(filtering_release)
		struct filtering run = filtering_new(mcp_listing_new(&inspection, answers[_i].is_stream));
		struct slice start = slice_head(sent, cut);

		filtering_step(&run, &start);
		filtering_finish(&run, slice_skip(sent, cut));
		ck_assert_int_eq(run.reason, answers[_i].passed ? REASON_NONE : REASON_ORIGIN_MALFORMED);
		assert_slice(buffer_slice(&run.out), answers[_i].passed ? answers[_i].passed : "");
	}
}

static void add_long_list(struct buffer *out, bool is_stream, const char *tools)
{
	buffer_add_text(out, is_stream ? "data:" : "");
	buffer_add_text(out, "{\"result\":{\"tools\":[");
	for (size_t i = 0; i < 5000; i++)
		buffer_add_text(out, tools);
	buffer_add_text(out, SHOWN "]}}\n\n");
}

START_TEST(a_long_list_is_read_and_sent_in_steps)
{
	bool is_stream = _i & 1, hides = _i & 2;
	SCOPED(buffer_release) struct buffer sent = buffer_growing(HELD_BODY_MAX);
	SCOPED(buffer_release) struct buffer passed = buffer_growing(HELD_BODY_MAX);
	SCOPED(filtering_release)
	struct filtering run = filtering_new(mcp_listing_new(&inspection, is_stream));

	add_long_list(&sent, is_stream, hides ? HIDDEN "," SHOWN "," : SHOWN ",");
	add_long_list(&passed, is_stream, SHOWN ",");
	filtering_finish(&run, buffer_slice(&sent));
	ck_assert_int_eq(run.reason, REASON_NONE);
	ck_assert(slice_equal(buffer_slice(&run.out), buffer_slice(&passed)));
	ck_assert_uint_ge(run.steps, buffer_length(&sent) / 1024);
	ck_assert_uint_le(run.longest, 16384);
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	unit_add_rows(tests, tools_are_hidden_wherever_the_answer_is_cut, answers);
	tcase_add_loop_test(tests, a_long_list_is_read_and_sent_in_steps, 0, 4);
}
