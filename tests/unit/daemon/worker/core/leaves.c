#include "daemon/worker/core/leaves.h"
#include "base/os/clock.h"
#include "daemon/ipc/messages.h"
#include "tests/unit/unit.h"

#include <openssl/x509.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define KEY "\5coder\6a.test"

static struct channel channel;
static int keeper;
static struct leaves *leaves;
static struct host host;
static struct task task;

static void set_up(void)
{
	static const struct channel_owner owner;
	int pair[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair), 0);
	ck_assert(host_parse(SLICE("a.test"), &host));
	loop_open();
	channel_open(&channel, pair[0], &owner);
	keeper = pair[1];
	leaves = leaves_new(&channel);
}

static void tear_down(void)
{
	task_cancel(&task);
	leaves_free(leaves);
	channel_close(&channel);
	close(keeper);
	loop_close();
}

static int requests_to_keeper(void)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;
	int count = 0;

	for (; packet_receive(keeper, &storage, &packet); count++)
		ck_assert(packet.type == FROM_WORKER_LEAF && slice_equal(packet.body, SLICE(KEY)));
	return count;
}

static void add_certificate(struct buffer *out)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *certificate = X509_new();
	unsigned char *der = NULL;

	ck_assert(X509_gmtime_adj(X509_getm_notBefore(certificate), 0) &&
	          X509_gmtime_adj(X509_getm_notAfter(certificate), 0) &&
	          X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()));
	int length = i2d_X509(certificate, &der);
	buffer_add_counted(out, slice_make(der, (size_t)length), 2);
	OPENSSL_free(der);
	X509_free(certificate);
	EVP_PKEY_free(key);
}

/* Answers as the keeper. The times are relative to now, and an empty span means a refusal. */
static bool answer(int64_t from, int64_t until)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_text(&body, KEY);
	buffer_add_number(&body, (uint64_t)(clock_wall() + from), 8);
	buffer_add_number(&body, (uint64_t)(clock_wall() + until), 8);
	if (from < until)
		add_certificate(&body);
	else
		buffer_add_number(&body, 0, 2);
	struct reader reader = reader_of(buffer_slice(&body));
	return leaves_receive(leaves, &reader);
}

static const struct {
	int64_t from, until;
	bool fresh;
} spans[] = {{-HOUR, HOUR, true}, {-HOUR, -MINUTE, false}, {HOUR, DAY, false}, {0, 0, false}};

START_TEST(a_leaf_is_reused_only_while_its_span_covers_the_clock)
{
	SCOPED(leaf_claim_release) struct leaf_claim first = {0};
	SCOPED(leaf_claim_release) struct leaf_claim second = {0};

	leaves_claim(leaves, "coder", &host, &task, &first);
	ck_assert(leaf_claim_is_waiting(&first) && requests_to_keeper() == 1);
	ck_assert(answer(spans[_i].from, spans[_i].until));
	ck_assert(!leaf_claim_is_waiting(&first) && task.link.list);
	ck_assert((first.certificate != NULL) == (spans[_i].from < spans[_i].until));

	ck_assert(leaves_know(leaves, "coder", &host) == spans[_i].fresh);
	leaves_claim(leaves, "coder", &host, &task, &second);
	ck_assert_ptr_eq(second.certificate, spans[_i].fresh ? first.certificate : NULL);
	ck_assert_int_eq(requests_to_keeper(), !spans[_i].fresh);
}

START_TEST(claims_share_one_request_within_a_sandbox)
{
	SCOPED(leaf_claim_release) struct leaf_claim leaving = {0};
	SCOPED(leaf_claim_release) struct leaf_claim staying = {0};

	ck_assert(!answer(-HOUR, HOUR));
	leaves_claim(leaves, "coder", &host, &task, &leaving);
	leaves_claim(leaves, "coder", &host, &task, &staying);
	leaf_claim_release(&leaving);
	ck_assert_int_eq(requests_to_keeper(), 1);
	ck_assert(answer(-HOUR, HOUR) && staying.certificate && !leaving.certificate);
	ck_assert(!answer(-HOUR, HOUR));
	ck_assert(!leaves_know(leaves, "other", &host));
}

/* Asserts that this is the next request to the keeper, and refuses it. */
static void expect_request(const char *sandbox, const char *name)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	buffer_add_counted(&body, slice_of(sandbox), 1);
	buffer_add_counted(&body, slice_of(name), 1);
	ck_assert(packet_receive(keeper, &storage, &packet));
	ck_assert(slice_equal(packet.body, buffer_slice(&body)));
	buffer_add(&body, slice_make((const char[8 + 8 + 2]){0}, 8 + 8 + 2));
	struct reader reader = reader_of(buffer_slice(&body));
	ck_assert(leaves_receive(leaves, &reader));
}

START_TEST(a_flood_of_names_keeps_no_other_sandbox_waiting)
{
	static struct leaf_claim loud[5000];
	SCOPED(leaf_claim_release) struct leaf_claim quiet = {0};
	char name[sizeof "n5000.test"];

	for (size_t i = 0; i < COUNT_OF(loud); i++) {
		struct host next;
		snprintf(name, sizeof name, "n%zu.test", i);
		ck_assert(host_parse(slice_of(name), &next));
		leaves_claim(leaves, "loud", &next, &task, &loud[i]);
	}
	ck_assert(!leaf_claim_is_waiting(&loud[COUNT_OF(loud) - 1]));
	leaves_claim(leaves, "coder", &host, &task, &quiet);
	ck_assert(leaf_claim_is_waiting(&quiet));
	for (size_t i = 0; i < COUNT_OF(loud); i++)
		if (i != 1000)
			leaf_claim_release(&loud[i]);

	for (size_t i = 0; i < LEAVES_ASKED_AT_ONCE; i++) {
		snprintf(name, sizeof name, "n%zu.test", i);
		expect_request("loud", name);
	}
	expect_request("coder", "a.test");
	expect_request("loud", "n1000.test");
	ck_assert(requests_to_keeper() == 0 && !leaf_claim_is_waiting(&loud[1000]));
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	unit_add_rows(tests, a_leaf_is_reused_only_while_its_span_covers_the_clock, spans);
	tcase_add_test(tests, claims_share_one_request_within_a_sandbox);
	tcase_add_test(tests, a_flood_of_names_keeps_no_other_sandbox_waiting);
}
