/* No time share runs here, so the filter pauses after every step. */
#include "daemon/wire/websocket/websocket_messages.h"
#include "daemon/worker/secrets/websocket_filters.h"
#include "tests/unit/filtering.h"
#include "tests/unit/policy/fixture.h"

#define VALUE "a-made-up-value"
#define FOREIGN "a-key-of-somebody-else-that-is-long-enough"

enum {
	ITEMS = 50000
};

static struct policy *policy;
static struct secret value;
static struct held_secret held;
static struct secret_set secret_set = {&held, 1};
static struct target target;
static struct permit permit;
static struct swap_plan plan;
static struct arena arena;
static struct scanner *scanner;
static struct filtering run;
static struct buffer frames, texts;

static void set_up(void)
{
	policy = fixture_load(SLICE("secrets:\n"
	                            "  ONE: {to: a.test, in: ['websocket:/key']}\n"
	                            "  TWO: {to: a.test, in: ['websocket:/other']}\n"
	                            "sandboxes: {a: {allow: [a.test]}}\n"));
	secret_assign(&value, SLICE(VALUE));
	held = (struct held_secret){&policy->secrets[0], SLICE("ph1"), &value};
	target = fixture_target("WS https://a.test/");
	permit = policy_decide(policy->sandboxes, &target).permit;
	plan = (struct swap_plan){0};
	swap_plan_add(&plan, &secret_set, &held, &arena);
	scanner = scanner_new(&SLICE(VALUE), 1);
	run = filtering_new(websocket_swap_new(&permit, &secret_set, &plan, scanner));
	frames = texts = buffer_growing(SIZE_MAX / 2);
}

static void tear_down(void)
{
	filtering_release(&run);
	buffer_release(&frames);
	buffer_release(&texts);
	scanner_drop(scanner);
	secret_release(&value);
	arena_release(&arena);
	policy_release(&policy);
}

static struct slice long_text(const char *key, const char *text)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);

	buffer_add_text(&out, "{\"list\":[");
	for (size_t i = 0; i < ITEMS; i++)
		buffer_add_text(&out, "0,");
	buffer_format(&out, "0],\"%s\":\"%s\"}", key, text);
	return arena_copy(&arena, buffer_slice(&out));
}

static void add_message(struct slice text)
{
	frames_write_text(&frames, (const uint8_t[]){1, 2, 3, 4}, text);
}

static enum reason keep_text(struct messages *messages, struct buffer *out)
{
	buffer_add(out, buffer_slice(&messages->text));
	return REASON_NONE;
}

START_TEST(a_long_message_is_searched_and_sent_in_steps)
{
	SCOPED(messages_release) struct messages messages = messages_new(false);
	const char *key = _i ? "key" : "elsewhere";

	add_message(long_text(key, "ph1"));
	add_message(SLICE(""));
	add_message(SLICE("next"));
	filtering_finish(&run, buffer_slice(&frames));
	ck_assert_int_eq(run.reason, REASON_NONE);
	ck_assert_uint_ge(run.steps, ITEMS / 256);
	ck_assert_uint_le(run.longest, 16384);
	ck_assert(slice_equal(buffer_slice(&run.out), buffer_slice(&frames)) == !_i);
	ck_assert_int_eq(messages_feed(&messages, buffer_slice(&run.out), keep_text, &texts),
	                 REASON_NONE);

	struct slice rest = buffer_slice(&texts);
	ck_assert(slice_take_prefix(&rest, long_text(key, _i ? VALUE : "ph1")));
	assert_slice(rest, "next");
}

START_TEST(a_place_that_a_reload_adds_during_the_search_is_checked)
{
	add_message(long_text("other", FOREIGN));

	struct slice sent = buffer_slice(&frames);
	filtering_step(&run, &sent);
	while (run.steps < 20)
		filtering_step(&run, &SLICE(""));
	held.spec = &policy->secrets[1];
	filtering_finish(&run, SLICE(""));
	ck_assert_int_eq(run.reason, REASON_FOREIGN_CREDENTIAL);
	ck_assert_uint_eq(buffer_length(&run.out), 0);
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_loop_test(tests, a_long_message_is_searched_and_sent_in_steps, 0, 2);
	tcase_add_test(tests, a_place_that_a_reload_adds_during_the_search_is_checked);
}
