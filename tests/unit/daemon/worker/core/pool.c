/* Tests the pool with a connector whose connections do no I/O. */
#include "daemon/worker/core/pool.h"

#include "base/os/clock.h"
#include "daemon/worker/call/side.h"
#include "daemon/worker/dial/dial.h"
#include "tests/unit/policy/fixture.h"

enum {
	OPENING_MAX = 32,
	IDLE_MAX = 256,
	MOST = IDLE_MAX + 1
};

static struct fake {
	struct pool_connection pooled;
	struct side side;
	size_t capacity; /* how many calls it takes at once */
	bool hung_up, probed, closed;
} fakes[MOST];

static struct caller {
	struct pool_request request;
	struct target target;
	struct permit permit;
	struct fake *given;
	enum reason reason;
	int answers;
} callers[MOST];

static size_t dials, caller_count;
static struct pool pool;

static struct fake *fake_of(const struct pool_connection *connection)
{
	return CONTAINER_OF(connection, struct fake, pooled);
}

static struct pool_connection *fake_open(struct pool_request *request)
{
	(void)request;
	ck_assert_uint_lt(dials, MOST);
	return &fakes[dials++].pooled;
}

static bool fake_can_lend(const struct pool_connection *connection)
{
	return connection->lent < fake_of(connection)->capacity;
}

static struct side *fake_lend(struct pool_connection *connection)
{
	ck_assert(fake_can_lend(connection) && !fake_of(connection)->closed);
	return &fake_of(connection)->side;
}

static bool fake_is_quiet(struct pool_connection *connection, bool probe)
{
	fake_of(connection)->probed = probe;
	return !fake_of(connection)->hung_up;
}

static void fake_close(struct pool_connection *connection)
{
	ck_assert(connection->lent == 0 && !fake_of(connection)->closed);
	fake_of(connection)->closed = true;
}

static void stop_loop(struct task *task)
{
	(void)task;
	loop_stop();
}

static void run_turn(void)
{
	struct task stop = {.run = stop_loop};

	task_schedule(&stop);
	loop_run();
}

static void set_up(void)
{
	static const struct pool_connector connector = {fake_open, fake_can_lend, fake_lend,
	                                                fake_is_quiet, fake_close};

	memset(fakes, 0, sizeof fakes);
	memset(callers, 0, sizeof callers);
	dials = caller_count = 0;
	pool = (struct pool){.connector = &connector};
	loop_open();
}

static void tear_down(void)
{
	for (size_t i = 0; i < caller_count; i++)
		pool_cancel(&callers[i].request);
	for (size_t i = 0; i < dials; i++)
		while (fakes[i].pooled.lent)
			pool_take_back(&fakes[i].pooled, 0);
	pool_release(&pool);
	for (size_t i = 0; i < dials; i++)
		ck_assert(fakes[i].closed);
	loop_close();
}

static void on_done(struct pool_request *request, struct side *side, const struct failure *failure)
{
	struct caller *caller = CONTAINER_OF(request, struct caller, request);

	ck_assert_int_eq(++caller->answers, 1);
	caller->given = side ? CONTAINER_OF(side, struct fake, side) : NULL;
	caller->reason = side ? REASON_NONE : failure->reason;
}

static struct caller *acquire_with(const char *url, struct pool_request options)
{
	struct caller *caller = &callers[caller_count++];

	caller->target = fixture_target(url);
	caller->permit.target = &caller->target;
	caller->request = options;
	caller->request.pool = &pool;
	caller->request.permit = &caller->permit;
	caller->request.done = on_done;
	pool_acquire(&caller->request);
	return caller;
}

static struct caller *acquire(const char *url)
{
	return acquire_with(url, (struct pool_request){0});
}

static void acquire_many(const char *url, size_t count)
{
	while (count--)
		acquire(url);
	run_turn();
}

static void open_as_http1(struct fake *fake)
{
	fake->capacity = 1;
	pool_opened(&fake->pooled, NULL);
	run_turn();
}

/* As with a real one, the connection takes one call until the origin's settings arrive. */
static void open_as_http2(struct fake *fake)
{
	fake->pooled.multiplexes = fake->pooled.awaits_limit = true;
	open_as_http1(fake);
}

static void announce_limit(struct fake *fake, size_t capacity)
{
	fake->capacity = capacity;
	fake->pooled.awaits_limit = false;
	pool_update(&fake->pooled);
	run_turn();
}

static void end_call(struct fake *fake)
{
	pool_take_back(&fake->pooled, 0);
	run_turn();
}

static struct fake *idle_connection(const char *url)
{
	struct fake *fake = &fakes[dials];

	acquire(url);
	open_as_http1(fake);
	end_call(fake);
	return fake;
}

START_TEST(the_first_call_learns_the_version_before_others_dial)
{
	acquire_many("https://a.test/", 5);
	ck_assert_uint_eq(dials, 1);
	ck_assert_int_eq(callers[0].answers, 0);

	open_as_http1(&fakes[0]);
	ck_assert_ptr_eq(callers[0].given, &fakes[0]);
	ck_assert_uint_eq(dials, 5);
}

START_TEST(calls_that_need_http1_dial_at_once)
{
	acquire_many("http://a.test/", 3);
	ck_assert_uint_eq(dials, 3);
	for (int i = 0; i < 3; i++)
		acquire_with("https://a.test/", (struct pool_request){.upgrades = true});
	ck_assert_uint_eq(dials, 6);
}

START_TEST(calls_share_an_http2_connection_up_to_its_limit)
{
	acquire_many("https://a.test/", 5);
	open_as_http2(&fakes[0]);
	ck_assert_uint_eq(dials, 1);
	ck_assert_int_eq(callers[1].answers, 0);

	announce_limit(&fakes[0], 3);
	for (size_t i = 0; i < 5; i++)
		ck_assert_ptr_eq(callers[i].given, i < 3 ? &fakes[0] : NULL);
	ck_assert_uint_eq(dials, 2);

	end_call(&fakes[0]);
	ck_assert_ptr_eq(callers[4].given, &fakes[0]);
}

START_TEST(http1_dials_are_limited_and_the_other_calls_wait_in_order)
{
	acquire_many("http://a.test/", OPENING_MAX + 3);
	ck_assert_uint_eq(dials, OPENING_MAX);

	open_as_http1(&fakes[0]);
	ck_assert_uint_eq(dials, OPENING_MAX + 1);
	end_call(&fakes[0]);
	ck_assert_ptr_eq(callers[OPENING_MAX + 1].given, &fakes[0]);
	ck_assert_int_eq(callers[OPENING_MAX + 2].answers, 0);

	acquire("http://b.test/");
	ck_assert_uint_eq(dials, OPENING_MAX + 2);
}

START_TEST(a_failed_dial_fails_one_call_and_the_others_dial_in_parallel)
{
	acquire_many("https://a.test/", 4);
	fakes[0].pooled.endpoint.port = 443;
	pool_opened(&fakes[0].pooled, &(struct failure){.reason = REASON_CONNECT_FAILED});
	run_turn();

	ck_assert_int_eq(callers[0].reason, REASON_CONNECT_FAILED);
	ck_assert_uint_eq(callers[0].request.endpoint.port, 443);
	ck_assert(fakes[0].closed);
	ck_assert_int_eq(callers[1].answers, 0);
	ck_assert_uint_eq(dials, 4);
}

static const struct {
	const char *url;
	struct pool_request options;
	bool reuses, probes, closes;
} second_calls[] = {
	{"https://a.test/other", .reuses = true, .probes = true},
	{"https://a.test/", .options.repeatable = true, .reuses = true},
	{"https://a.test/", .options.fresh = true, .closes = true},
	{"https://a.test/", .options.upgrades = true},
	{.url = "https://b.test/"},
	{.url = "https://a.test:8443/"},
	{.url = "http://a.test:443/"},
};

START_TEST(an_idle_connection_is_reused_only_for_the_same_kind_of_call)
{
	struct fake *idle = idle_connection("https://a.test/");
	struct caller *caller = acquire_with(second_calls[_i].url, second_calls[_i].options);

	ck_assert_ptr_eq(caller->given, second_calls[_i].reuses ? idle : NULL);
	ck_assert_uint_eq(dials, second_calls[_i].reuses ? 1 : 2);
	ck_assert_int_eq(idle->probed, second_calls[_i].probes);
	ck_assert_int_eq(idle->closed, second_calls[_i].closes);
}

START_TEST(the_newest_idle_connection_that_is_still_open_is_reused)
{
	acquire_many("http://a.test/", 3);
	for (size_t i = 0; i < 3; i++) {
		open_as_http1(&fakes[i]);
		end_call(&fakes[i]);
	}
	fakes[2].hung_up = true;

	ck_assert_ptr_eq(acquire("http://a.test/")->given, &fakes[1]);
	ck_assert(fakes[2].closed && !fakes[0].closed);
}

START_TEST(a_connection_that_can_take_no_more_calls_is_closed)
{
	acquire("http://a.test/");
	open_as_http1(&fakes[0]);
	fakes[0].capacity = 0;
	end_call(&fakes[0]);

	ck_assert(fakes[0].closed);
	run_turn();
	ck_assert_uint_eq(pool.origin_pools.count, 0);
}

START_TEST(a_connection_is_closed_a_second_before_the_origin_would_close_it)
{
	acquire_many("http://a.test/", 2);
	open_as_http1(&fakes[0]);
	open_as_http1(&fakes[1]);
	pool_take_back(&fakes[0].pooled, SECOND);
	pool_take_back(&fakes[1].pooled, HOUR);
	run_turn();

	ck_assert(fakes[0].closed && !fakes[1].closed);
}

START_TEST(the_oldest_idle_connection_is_closed_when_there_are_too_many)
{
	for (size_t i = 0; i <= IDLE_MAX; i++) {
		acquire("http://a.test/");
		open_as_http1(&fakes[i]);
	}
	for (size_t i = 0; i < IDLE_MAX; i++)
		end_call(&fakes[i]);
	ck_assert(!fakes[0].closed);

	end_call(&fakes[IDLE_MAX]);
	ck_assert(fakes[0].closed && !fakes[1].closed);
}

START_TEST(cancelling_a_dial_closes_it_and_lets_the_next_call_dial)
{
	acquire_many("https://a.test/", 2);
	pool_cancel(&callers[0].request);
	run_turn();
	ck_assert(fakes[0].closed);
	ck_assert_uint_eq(dials, 2);

	open_as_http1(&fakes[1]);
	ck_assert_int_eq(callers[0].answers, 0);
	ck_assert_ptr_eq(callers[1].given, &fakes[1]);
}

START_TEST(cancelling_a_waiting_or_finished_request_affects_no_connection)
{
	acquire_many("https://a.test/", 2);
	pool_cancel(&callers[1].request);
	open_as_http1(&fakes[0]);
	pool_cancel(&callers[0].request);
	pool_cancel(&(struct pool_request){0});
	run_turn();

	ck_assert_int_eq(callers[1].answers, 0);
	ck_assert_uint_eq(dials, 1);
	ck_assert(!fakes[0].closed);
}

START_TEST(a_reload_closes_idle_connections_now_and_busy_ones_when_their_calls_end)
{
	struct fake *idle = idle_connection("https://a.test/"), *busy = &fakes[1];

	acquire("https://b.test/");
	open_as_http2(busy);
	announce_limit(busy, 100);
	pool_renew(&pool);
	ck_assert(idle->closed && !busy->closed);

	ck_assert_ptr_null(acquire("https://b.test/")->given);
	ck_assert_uint_eq(dials, 3);
	end_call(busy);
	ck_assert(busy->closed);
}

START_TEST(a_connection_that_was_opening_during_a_reload_serves_only_its_own_call)
{
	acquire("https://a.test/");
	pool_renew(&pool);
	open_as_http1(&fakes[0]);
	ck_assert_ptr_eq(callers[0].given, &fakes[0]);

	end_call(&fakes[0]);
	ck_assert(fakes[0].closed);
}

/* Gives the caller a permit from this policy, as a reload does, and asks the address guard. */
static bool may_stay_connected(struct caller *caller, const char *upstream)
{
	SCOPED(memory_release)
	char *text = memory_format("sandboxes: {a: {allow: [a.test]}}\nupstream: {%s}", upstream);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));

	caller->permit = policy_decide(policy_sandbox(policy, SLICE("a")), &caller->target).permit;
	ck_assert_ptr_nonnull(caller->permit.sandbox);
	return dial_is_permitted(&caller->permit, pool_endpoint(&caller->request));
}

START_TEST(a_reload_checks_the_address_of_each_request_that_has_one)
{
	const char *fixed = "hosts: {a.test: 127.0.0.2}";
	struct caller *first = acquire("GET https://a.test/"),
				  *waiting = acquire("GET https://a.test/");

	fakes[0].pooled.endpoint = (struct endpoint){fixture_address("127.0.0.2"), 443};
	ck_assert(may_stay_connected(first, fixed) && !may_stay_connected(first, ""));
	ck_assert(may_stay_connected(waiting, ""));

	open_as_http2(&fakes[0]);
	announce_limit(&fakes[0], 2);
	ck_assert(may_stay_connected(first, fixed) && !may_stay_connected(first, ""));
	ck_assert(may_stay_connected(waiting, fixed) && !may_stay_connected(waiting, ""));
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, the_first_call_learns_the_version_before_others_dial);
	tcase_add_test(tests, calls_that_need_http1_dial_at_once);
	tcase_add_test(tests, calls_share_an_http2_connection_up_to_its_limit);
	tcase_add_test(tests, http1_dials_are_limited_and_the_other_calls_wait_in_order);
	tcase_add_test(tests, a_failed_dial_fails_one_call_and_the_others_dial_in_parallel);
	unit_add_rows(tests, an_idle_connection_is_reused_only_for_the_same_kind_of_call, second_calls);
	tcase_add_test(tests, the_newest_idle_connection_that_is_still_open_is_reused);
	tcase_add_test(tests, a_connection_that_can_take_no_more_calls_is_closed);
	tcase_add_test(tests, a_connection_is_closed_a_second_before_the_origin_would_close_it);
	tcase_add_test(tests, the_oldest_idle_connection_is_closed_when_there_are_too_many);
	tcase_add_test(tests, cancelling_a_dial_closes_it_and_lets_the_next_call_dial);
	tcase_add_test(tests, cancelling_a_waiting_or_finished_request_affects_no_connection);
	tcase_add_test(tests, a_reload_closes_idle_connections_now_and_busy_ones_when_their_calls_end);
	tcase_add_test(tests, a_connection_that_was_opening_during_a_reload_serves_only_its_own_call);
	tcase_add_test(tests, a_reload_checks_the_address_of_each_request_that_has_one);
}
