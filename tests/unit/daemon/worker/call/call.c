/* Drives a call into each of its states, between two fake sides, and ends it there in each way. */
#include "daemon/worker/call/call.h"
#include "daemon/worker/call/call_state.h"
#include "tests/unit/daemon/worker/admission/fixture.h"

#include <time.h>

#define POLICY                                                                                     \
	"secrets:\n"                                                                                   \
	"  KEY: {to: key.test, in: [header:X-Key, form:key]}\n"                                        \
	"  AWS_ACCESS_KEY_ID: {to: sqs.eu-west-1.amazonaws.com}\n"                                     \
	"  AWS_SECRET_ACCESS_KEY: {to: sqs.eu-west-1.amazonaws.com}\n"                                 \
	"sandboxes:\n"                                                                                 \
	"  a:\n"                                                                                       \
	"    allow: [a.test, key.test, sqs.eu-west-1.amazonaws.com]\n"                                 \
	"    ask: ask.test\n"                                                                          \
	"    git: [{repo: git.test/acme/app, push: [ours]}]\n"                                         \
	"    secrets: [KEY, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY]\n"
#define NOTHING_ALLOWED "sandboxes: {a: {}}"

#define GET(url, fields) "GET " url " HTTP/1.1\r\n" fields "\r\n"
#define POST(url, fields) "POST " url " HTTP/1.1\r\nContent-Length: 500\r\n" fields "\r\n"
#define TO(host) "Host: " host "\r\n"
#define PLAIN POST("/", TO("a.test"))
#define FORM POST("/", TO("key.test") "Content-Type: application/x-www-form-urlencoded\r\n")
#define PUSH                                                                                       \
	POST("/acme/app.git/git-receive-pack",                                                         \
	     TO("git.test") "Content-Type: application/x-git-receive-pack-request\r\n")
#define OBJECT "1111111111111111111111111111111111111111"
#define PUSH_TO(branch) "0074" OBJECT " " OBJECT " refs/heads/" branch "\0 report-status0000PACK"
#define WEBSOCKET                                                                                  \
	GET("/", TO("a.test") "Connection: Upgrade\r\nUpgrade: websocket\r\n"                          \
	                      "Sec-WebSocket-Version: 13\r\n"                                          \
	                      "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n")

struct fake_side {
	struct side side;
	int heads;
	unsigned status;
	struct buffer body;
	const char *last_piece;
	bool is_ended, is_detached;
	enum ending ending;
};

static struct fake_side front, back;
static struct pool_connection connections[2];
static size_t dials;
static struct scanners scanners;
static struct signing_keys signing_keys;
static struct client client;
static struct tunnel tunnel;
static struct call *call;

static void take_head(struct side *side, const struct message *message)
{
	((struct fake_side *)side)->heads++;
	((struct fake_side *)side)->status = message->status;
}

static void take_body(struct side *side, struct slice data)
{
	buffer_add(&((struct fake_side *)side)->body, data);
	((struct fake_side *)side)->last_piece = data.data;
}

static void take_end(struct side *side, const struct fields *trailers)
{
	(void)trailers;
	((struct fake_side *)side)->is_ended = true;
}

static bool has_room(const struct side *side)
{
	return !((const struct fake_side *)side)->is_ended;
}

static void wake(struct side *side)
{
	(void)side;
}

static void detach(struct side *side, enum ending ending)
{
	((struct fake_side *)side)->is_detached = true;
	((struct fake_side *)side)->ending = ending;
	if (side == &back.side)
		pool_take_back(&connections[dials - 1], 0);
}

/* No call may dial before its record is in the file. */
static struct pool_connection *open_connection(struct pool_request *request)
{
	(void)request;
	ck_assert_int_eq(count_in_log(call->admission.log.id.text), 1);
	ck_assert_uint_lt(dials, COUNT_OF(connections));
	return &connections[dials++];
}

static bool can_lend(const struct pool_connection *connection)
{
	(void)connection;
	return false;
}

static struct side *lend(struct pool_connection *connection)
{
	(void)connection;
	return &back.side;
}

static void close_connection(struct pool_connection *connection)
{
	(void)connection;
}

static void set_up(void)
{
	static const struct side_kind kind = {take_head, take_body, take_end, has_room, wake, detach};
	static const struct pool_connector connector = {
		.open = open_connection, .can_lend = can_lend, .lend = lend, .close = close_connection};
	static const struct listener listener;
	static const struct client_services client_services = {
		.tenants = &services.tenants,
		.approval_requests = &services.approval_requests,
		.scanners = &scanners,
		.signing_keys = &signing_keys,
	};

	services_open();
	services.tenants.connector = &connector;
	snapshot_free(services_load(POLICY));
	signing_keys = (struct signing_keys){.keeper = &services.channel};
	client = (struct client){.services = &client_services,
	                         .listener = &listener,
	                         .tenant = services.tenant,
	                         .tunnel = &tunnel};
	front = back = (struct fake_side){.side.kind = &kind, .body = buffer_growing(64 * 1024)};
	memset(connections, 0, sizeof connections);
	dials = 0;
}

/* However a call ended, it must have given back all that it held. */
static void tear_down(void)
{
	if (front.side.call)
		call_abort(call);
	turn();
	ck_assert(front.is_detached && !back.side.call);
	ck_assert_uint_eq(services.tenant->calls, 0);
	ck_assert_uint_eq(services.tenant->held_bytes, 0);
	buffer_release(&front.body);
	buffer_release(&back.body);
	scanners_forget(&scanners);
	signing_keys_release(&signing_keys);
	services_close();
}

static void begin(const char *head)
{
	call = call_new(&client, &front.side);
	struct message *request = call_request(call);
	*request = fixture_request(arena_copy(call_arena(call), slice_of(head)).data, call_arena(call));
	tunnel.origin = (struct origin){.scheme = SCHEME_HTTPS, .port = 443};
	ck_assert(host_parse(request->host, &tunnel.origin.host));
	call_begin(call);
}

static void connect_origin(void)
{
	turn();
	pool_opened(&connections[dials - 1], NULL);
}

static void answer(void)
{
	connect_origin();
	call_pass_head(&back.side, &(struct message){.status = 200, .body = BODY_STREAMED});
}

static void upgrade(void)
{
	struct field proof = {SLICE("Sec-WebSocket-Accept"), SLICE("s3pPLMBiTxaQ9kYGzzhZRbK+xOo=")};

	connect_origin();
	call_pass_head(&back.side,
	               &(struct message){.status = 101, .websocket = true, .fields = {&proof, 1}});
}

static void push_to_other_branch(void)
{
	call_pass_body(&front.side, SLICE(PUSH_TO("main")));
}

static void begin_signed(void)
{
	char date[sizeof "20260101"];
	time_t now = time(NULL);

	ck_assert(strftime(date, sizeof date, "%Y%m%d", gmtime(&now)));
	SCOPED(memory_release)
	char *head = memory_format(
		GET("/", TO("sqs.eu-west-1.amazonaws.com") "X-Amz-Date: %sT000000Z\r\n"
	                                               "Authorization: AWS4-HMAC-SHA256 "
	                                               "Credential=placeholder-1/%s/eu-west-1/sqs/"
	                                               "aws4_request, SignedHeaders=host\r\n"),
		date, date);
	begin(head);
	turn();
}

static void stop_waiting_for_body(void)
{
	call->timer.expire(&call->timer);
}

/* How to reach each state. */
static const struct {
	enum call_state state;
	bool is_recorded; /* as allowed */
	const char *head; /* NULL if `step` begins the call */
	void (*step)(void);
} states[] = {
	{CALL_INTERNAL, false, POST("/requests", TO(INTERNAL_HOST)), NULL},
	{CALL_INSPECTING, false, PUSH, NULL},
	{CALL_PREVIEWING, false, POST("/", TO("ask.test")), NULL},
	{CALL_AWAITING_APPROVAL, false, POST("/", TO("ask.test")), stop_waiting_for_body},
	{CALL_HOLDING_BODY, false, FORM, NULL},
	{CALL_RECORDING, true, PLAIN, NULL},
	{CALL_AWAITING_KEY, true, NULL, begin_signed},
	{CALL_CONNECTING, true, PLAIN, turn},
	{CALL_SENDING, true, PLAIN, connect_origin},
	{CALL_ANSWERING, true, PLAIN, answer},
	{CALL_UPGRADED, true, WEBSOCKET, upgrade},
	{CALL_DRAINING, false, PUSH, push_to_other_branch},
};

static enum call_state reach(int row)
{
	if (states[row].head)
		begin(states[row].head);
	if (states[row].step)
		states[row].step();
	ck_assert_msg(front.side.call, "%s", buffer_text(&front.body));
	ck_assert_int_eq(call->state, states[row].state);
	return call->state;
}

static bool has_origin(enum call_state state)
{
	return state == CALL_SENDING || state == CALL_ANSWERING || state == CALL_UPGRADED;
}

static void reload(const char *policy)
{
	SCOPED(snapshot_release) struct snapshot *old = services_load(policy);

	scanners_forget(&scanners);
	call_review(call);
}

/* The client is told why, unless its response has begun. The origin gets no more. */
static void expect_ended(enum call_state state, enum reason reason)
{
	bool is_cut = state == CALL_ANSWERING || state == CALL_UPGRADED;

	turn();
	ck_assert(front.is_detached && front.heads == 1 && front.is_ended == !is_cut);
	ck_assert_int_eq(front.ending, is_cut ? ENDING_BROKEN : ENDING_WHOLE);
	ck_assert(is_cut || front.status == reason_info(reason)->status);
	ck_assert_int_eq(back.heads, has_origin(state));
	ck_assert(!has_origin(state) || back.ending == ENDING_BROKEN);
	ck_assert_int_eq(count_in_log(reason_info(reason)->name), 1);
}

START_TEST(each_state_reads_the_client_only_if_the_body_has_a_place)
{
	enum call_state state = reach(_i);
	bool waits = state == CALL_AWAITING_APPROVAL || state == CALL_RECORDING ||
	             state == CALL_AWAITING_KEY || state == CALL_CONNECTING;

	back.is_ended = false;
	ck_assert(call_has_room(&front.side) == !waits);
}

START_TEST(a_disconnect_ends_each_state)
{
	enum call_state state = reach(_i);
	int heads = front.heads;

	call_abort(call);
	turn();
	ck_assert(front.heads == heads && front.ending == ENDING_BROKEN);
	ck_assert_int_eq(back.heads, has_origin(state));
	ck_assert_int_eq(count_in_log("aborted"), states[_i].is_recorded);
	ck_assert_int_eq(count_in_log("not_approved"),
	                 state == CALL_PREVIEWING || state == CALL_AWAITING_APPROVAL);
}

START_TEST(a_refusal_ends_each_state)
{
	enum call_state state = reach(_i);

	call_refuse(call, REASON_OVER_BUDGET);
	if (state != CALL_DRAINING) {
		expect_ended(state, REASON_OVER_BUDGET);
		return;
	}
	turn();
	ck_assert(front.heads == 0 && front.ending == ENDING_BROKEN);
	ck_assert(count_in_log("git_ref") == 1 && count_in_log("over_budget") == 0);
}

START_TEST(a_reload_that_changes_nothing_keeps_each_state)
{
	enum call_state state = reach(_i);

	reload(POLICY);
	ck_assert_int_eq(call->state, state);
}

START_TEST(a_reload_that_forbids_the_call_ends_each_state_that_could_send)
{
	enum call_state state = reach(_i);

	reload(NOTHING_ALLOWED);
	if (state == CALL_INTERNAL || state == CALL_DRAINING)
		ck_assert_int_eq(call->state, state);
	else
		expect_ended(state, REASON_NOT_ALLOWED);
}

START_TEST(a_body_with_no_filter_is_not_copied)
{
	const struct slice request = SLICE("request"), response = SLICE("response");

	begin(PLAIN);
	answer();
	call_pass_body(&front.side, request);
	call_pass_end(&front.side, &(struct fields){0});
	call_pass_body(&back.side, response);
	call_pass_end(&back.side, &(struct fields){0});
	ck_assert(back.last_piece == request.data && front.last_piece == response.data);
	ck_assert(front.ending == ENDING_WHOLE && back.ending == ENDING_WHOLE);
	turn();
	ck_assert_int_eq(count_in_log("complete"), 1);
}

START_TEST(a_held_body_is_counted_and_swapped_and_the_answer_is_scrubbed)
{
	begin(FORM);
	call_pass_body(&front.side, SLICE("key=placeholder-0"));
	ck_assert_uint_eq(services.tenant->held_bytes, strlen("key=placeholder-0"));
	call_pass_end(&front.side, &(struct fields){0});
	answer();
	assert_slice(buffer_slice(&back.body), "key=real-value");
	ck_assert(back.side.sends_secret);
	call_pass_body(&back.side, SLICE("is real-"));
	call_pass_body(&back.side, SLICE("value."));
	call_pass_end(&back.side, &(struct fields){0});
	assert_slice(buffer_slice(&front.body), "is **********.");
}

START_TEST(an_approved_call_goes_on)
{
	begin(GET("/", TO("ask.test")));
	reply_as_operator(REPLY_APPROVED);
	connect_origin();
	ck_assert(call->state == CALL_SENDING && back.is_ended);
}

START_TEST(a_refused_push_is_answered_after_its_body)
{
	begin(PUSH);
	push_to_other_branch();
	call_pass_body(&front.side, SLICE("more"));
	ck_assert_int_eq(front.heads, 0);
	call_pass_end(&front.side, &(struct fields){0});
	ck_assert(front.is_ended && front.status == 200 && dials == 0);
	ck_assert_ptr_nonnull(strstr(buffer_text(&front.body), "ng refs/heads/main"));
}

START_TEST(a_push_that_is_allowed_goes_on)
{
	begin(PUSH);
	call_pass_body(&front.side, SLICE(PUSH_TO("ours")));
	connect_origin();
	assert_bytes(&back.body, SLICE(PUSH_TO("ours")));
}

START_TEST(a_retry_sends_the_whole_request_again)
{
	back.side.may_refuse = true;
	begin(PLAIN);
	connect_origin();
	call_pass_body(&front.side, SLICE("body"));
	call_pass_end(&front.side, &(struct fields){0});
	call_retry(call, RETRY_UNTOUCHED, &(struct failure){.reason = REASON_CONNECT_FAILED});
	ck_assert_int_eq(call->state, CALL_CONNECTING);
	back.is_ended = false;
	connect_origin();
	ck_assert(back.heads == 2 && back.is_ended);
	assert_slice(buffer_slice(&back.body), "bodybody");
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	unit_add_rows(tests, each_state_reads_the_client_only_if_the_body_has_a_place, states);
	unit_add_rows(tests, a_disconnect_ends_each_state, states);
	unit_add_rows(tests, a_refusal_ends_each_state, states);
	unit_add_rows(tests, a_reload_that_changes_nothing_keeps_each_state, states);
	unit_add_rows(tests, a_reload_that_forbids_the_call_ends_each_state_that_could_send, states);
	tcase_add_test(tests, a_body_with_no_filter_is_not_copied);
	tcase_add_test(tests, a_held_body_is_counted_and_swapped_and_the_answer_is_scrubbed);
	tcase_add_test(tests, an_approved_call_goes_on);
	tcase_add_test(tests, a_refused_push_is_answered_after_its_body);
	tcase_add_test(tests, a_push_that_is_allowed_goes_on);
	tcase_add_test(tests, a_retry_sends_the_whole_request_again);
}
