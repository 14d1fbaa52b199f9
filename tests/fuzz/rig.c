#include "tests/fuzz/rig.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/audit/read/entry.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/state/budget.h"
#include "daemon/state/counters.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/worker.h"
#include "tests/fuzz/mint.h"
#include "tests/fuzz/secret.h"

#include <event2/event.h>
#include <openssl/ssl.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

static struct {
	struct snapshot *snapshot;
	int snapshot_fd;
	struct leaf_mint *mint;
	struct buffer roots, leaf_key, leaf;
	struct tls *tls;

	/* These are reset for each run. */
	int channel, log;
	bool (*turn)(bool is_idle);
	unsigned quiet_turns;
	bool will_reload;
} rig;

bool stay_free(enum confinement kind, struct error *error) REPLACES(confine);
void stay_unsettled(const char *name) REPLACES(child_settle);
int64_t still_clock(void) REPLACES(clock_steady);
int64_t still_fine_clock(void) REPLACES(clock_steady_microseconds);

bool stay_free(enum confinement kind, struct error *error)
{
	(void)kind;
	(void)error;
	return true;
}

void stay_unsettled(const char *name)
{
	(void)name;
}

int64_t still_clock(void)
{
	return HOUR;
}

int64_t still_fine_clock(void)
{
	return HOUR * 1000;
}

/* Setting up TLS costs more than a whole run, so all runs share the contexts of rig_set_up(). */
struct tls *lend_tls(struct error *error) REPLACES(tls_new);
void keep_tls(struct tls *tls) REPLACES(tls_free);
bool keep_keys(struct tls *tls, struct slice leaf, struct slice tickets) REPLACES(tls_set_keys);
void keep_roots(struct tls *tls, struct slice pem) REPLACES(tls_set_roots);
struct tls *make_tls(struct error *error) ORIGINAL(tls_new);
bool set_keys(struct tls *tls, struct slice leaf, struct slice tickets) ORIGINAL(tls_set_keys);
void set_roots(struct tls *tls, struct slice pem) ORIGINAL(tls_set_roots);

struct tls *lend_tls(struct error *error)
{
	(void)error;
	return rig.tls;
}

void keep_tls(struct tls *tls)
{
	(void)tls;
}

bool keep_keys(struct tls *tls, struct slice leaf, struct slice tickets)
{
	(void)tls;
	(void)leaf;
	(void)tickets;
	return true;
}

void keep_roots(struct tls *tls, struct slice pem)
{
	(void)tls;
	(void)pem;
}

/* Runs share the policy too. One that reloads gets its own, so that ASan sees a stale pointer. */
struct policy *lend_policy(struct policy_input *input, struct error *error) REPLACES(policy_load);
void keep_policy(struct policy *policy) REPLACES(policy_free);
struct policy *load_policy(struct policy_input *input, struct error *error) ORIGINAL(policy_load);
void free_policy(struct policy *policy) ORIGINAL(policy_free);

struct policy *lend_policy(struct policy_input *input, struct error *error)
{
	return rig.snapshot->policy && !rig.will_reload ? rig.snapshot->policy
	                                                : load_policy(input, error);
}

void keep_policy(struct policy *policy)
{
	if (policy != rig.snapshot->policy)
		free_policy(policy);
}

/* The pipe lasts as long as the process. */
void keep_pipe(void) REPLACES(splice_prepare);
void make_pipe(void) ORIGINAL(splice_prepare);

void keep_pipe(void)
{
}

static void issue(const char *name, struct buffer *certificate)
{
	struct leaf_span span;
	struct error error;
	struct host host;

	REQUIRE(host_parse(slice_of(name), &host));
	REQUIRE(leaf_mint_issue(rig.mint, &host, clock_wall(), certificate, &span, &error));
}

static const char ticket_keys[TICKET_KEYS_SIZE];

/* Keeps another descriptor, such as a sanitizer's, from taking the channel's number. */
static void reserve_channel(void)
{
	REQUIRE(dup2(STDERR_FILENO, CHILD_CHANNEL_FD) == CHILD_CHANNEL_FD);
}

void rig_set_up(struct slice policy)
{
	struct error error;

	reserve_channel();
	make_pipe();
	rig.snapshot = NEW(struct snapshot);
	rig.snapshot->input = (struct policy_input){.path = SLICE("/a.yaml"), .text = policy};
	if (!snapshot_load_policy(rig.snapshot, &error))
		fuzz_fail(__FILE__, __LINE__, error.text);
	snapshot_set_value(rig.snapshot, 0, SLICE(SECRET));
	rig.snapshot->resolvers = SLICE("127.0.0.1:53");
	rig.snapshot->sandbox_credentials[0].budget = 1;
	rig.snapshot->sandbox_credentials[0].placeholders[0] = SLICE(RIG_PLACEHOLDER);
	rig.snapshot_fd = snapshot_export(rig.snapshot, &error);

	rig.roots = rig.leaf_key = rig.leaf = buffer_growing(CHANNEL_BODY_MAX);
	rig.mint = mint_make(&rig.roots);
	rig.tls = make_tls(&error);
	REQUIRE(rig.tls && leaf_mint_export_key(rig.mint, &rig.leaf_key));
	REQUIRE(set_keys(rig.tls, buffer_slice(&rig.leaf_key),
	                 slice_make(ticket_keys, sizeof ticket_keys)));
	set_roots(rig.tls, buffer_slice(&rig.roots));
	issue("any.test", &rig.leaf);
}

SSL_CTX *rig_origin_context(const char *host)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());
	struct buffer *certificate = fuzz_buffer();

	issue(host, certificate);
	REQUIRE(SSL_CTX_use_certificate_ASN1(context, (int)buffer_length(certificate),
	                                     (const uint8_t *)certificate->data));
	REQUIRE(SSL_CTX_use_PrivateKey_ASN1(EVP_PKEY_EC, context, (const uint8_t *)rig.leaf_key.data,
	                                    (long)buffer_length(&rig.leaf_key)));
	SSL_CTX_set_num_tickets(context, 0);
	return context;
}

static void order(struct packet packet)
{
	REQUIRE(packet_send(rig.channel, &packet));
}

void rig_reload(void)
{
	order((struct packet){TO_WORKER_SNAPSHOT, {0}, {rig.snapshot_fd}, 1});
}

static void send_start(void)
{
	struct error error;
	struct buffer *body = fuzz_buffer();
	SCOPED(fd_close) int budgets = budgets_create(&error), all_counters = counters_create(&error);

	buffer_add_number(body, 0, 8);
	position_encode(body, &(struct audit_position){0});
	buffer_add(body, slice_make(ticket_keys, sizeof ticket_keys));
	buffer_add_counted(body, SLICE(""), 2);
	order(
		(struct packet){TO_WORKER_START, buffer_slice(body), {rig.log, budgets, all_counters}, 3});
}

int rig_connect(size_t listener)
{
	SCOPED(fd_close) int door = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t length = sizeof address;
	struct buffer *body = fuzz_buffer();

	/* Without a name, the kernel chooses an abstract address. */
	REQUIRE(bind(door, (struct sockaddr *)&address, sizeof address.sun_family) == 0);
	REQUIRE(listen(door, 1) == 0 && getsockname(door, (struct sockaddr *)&address, &length) == 0);
	REQUIRE(connect(fd, (struct sockaddr *)&address, length) == 0);
	buffer_add_counted(body, slice_of(rig.snapshot->policy->listeners[listener].address), 2);
	order((struct packet){TO_WORKER_LISTENER, buffer_slice(body), {door}, 1});
	return fd;
}

/* Every name gets the same leaf certificate, since the client does not verify it. */
static bool answer_worker(void)
{
	static char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	if (!packet_receive(rig.channel, &storage, &packet))
		return false;
	if (packet.type == FROM_WORKER_LEAF) {
		struct buffer *body = fuzz_buffer();
		buffer_add(body, packet.body);
		buffer_add_number(body, 0, 8);
		buffer_add_number(body, INT64_MAX, 8);
		buffer_add_counted(body, buffer_slice(&rig.leaf), 2);
		order((struct packet){.type = TO_WORKER_LEAF, .body = buffer_slice(body)});
	}
	return true;
}

int poll_at_once(struct event_base *events, int flags) REPLACES(event_base_loop);
int poll_events(struct event_base *events, int flags) ORIGINAL(event_base_loop);

/* The loop waits only when it has no task left. If a poll then finds nothing, it is idle. */
int poll_at_once(struct event_base *events, int flags)
{
	bool has_asked = answer_worker();

	rig.quiet_turns = has_asked || (flags & EVLOOP_NONBLOCK) ? 0 : rig.quiet_turns + 1;
	if (rig.turn && !rig.turn(rig.quiet_turns > 1)) {
		order((struct packet){.type = TO_WORKER_STOP});
		rig.turn = NULL;
	}
	return poll_events(events, flags | EVLOOP_NONBLOCK);
}

void rig_run(bool (*turn)(bool is_idle), bool will_reload)
{
	int pair[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair) == 0);
	rig.channel = pair[1];
	REQUIRE(dup2(pair[0], CHILD_CHANNEL_FD) == CHILD_CHANNEL_FD);
	close(pair[0]);
	rig.log = memfd_create("log", 0);
	rig.turn = turn;
	rig.quiet_turns = 0;
	rig.will_reload = will_reload;
	send_start();
	rig_reload();
	REQUIRE(worker_main() == EXIT_SUCCESS);
	reserve_channel();
	fd_close(&rig.channel);
	fd_close(&rig.log);
}

bool rig_has_allowed(const char *host, uint16_t port)
{
	SCOPED(audit_entry_release) struct audit_entry entry = {0};
	struct buffer *log = fuzz_buffer();

	REQUIRE(lseek(rig.log, 0, SEEK_SET) == 0 && file_read_all(rig.log, log));
	for (struct slice rest = buffer_slice(log), line; slice_cut(&rest, '\n', &line);) {
		REQUIRE(audit_entry_parse(&entry, line));
		if (entry.type == AUDIT_LINE_BEGIN && !audit_entry_is_denied(&entry) &&
		    slice_equal(entry.host, slice_of(host)) && entry.port == port)
			return true;
	}
	return false;
}
