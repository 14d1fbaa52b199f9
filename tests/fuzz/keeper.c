/*
 * Fuzzes the keeper with messages from a compromised worker, separated by "~~". No reply may
 * contain a secret. A signing key may be issued only to the sandbox that holds it, for its host.
 * What the operator is shown must be valid JSON of bounded size.
 */
#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/keeper/workers/monitor.h"
#include "tests/fuzz/mint.h"
#include "tests/fuzz/secret.h"

#include <jansson.h>
#include <sys/socket.h>

static const char policy_text[] = "sandboxes:\n"
								  "  signer: {use: [aws@s3.test]}\n"
								  "  other: {allow: [s3.test, '*.a.test'], mode: ask}\n";

static struct runtime runtime;
static struct slots slots;
static struct issuer issuer;
static struct grants grants;
static struct pending pending = {.runtime = &runtime, .ask_hook.runtime = &runtime};
static struct monitor monitor = {.runtime = &runtime,
                                 .grants = &grants,
                                 .issuer = &issuer,
                                 .pending = &pending,
                                 .slots = &slots};
static struct workers workers = {.context = &monitor, .serial = 2};
static bool is_killed;

int note_kill(pid_t pid, int signal) REPLACES(kill);
int64_t fixed_wall(void) REPLACES(clock_wall);
void record_nothing(struct audit_signer *audit_signer, const struct policy *policy,
                    struct admin_action action) REPLACES(audit_signer_record);
bool seal_nothing(struct series *series, const struct audit_position *position,
                  enum position_mark mark) REPLACES(series_advance);
void stay_silent(const char *format, ...) REPLACES(notice);

int note_kill(pid_t pid, int signal)
{
	(void)pid;
	(void)signal;
	is_killed = true;
	return 0;
}

/* 2027-01-15, the date in the seeds. */
int64_t fixed_wall(void)
{
	return INT64_C(1800000000000);
}

void record_nothing(struct audit_signer *audit_signer, const struct policy *policy,
                    struct admin_action action)
{
	(void)audit_signer;
	REQUIRE(policy_sandbox(policy, slice_of(action.sandbox)));
}

bool seal_nothing(struct series *series, const struct audit_position *position,
                  enum position_mark mark)
{
	(void)series;
	(void)position;
	REQUIRE(mark <= POSITION_CLOSED);
	return true;
}

void stay_silent(const char *format, ...)
{
	(void)format;
}

static void set_up(void)
{
	struct snapshot *snapshot = runtime.snapshot = NEW(struct snapshot);
	struct error error;

	loop_open();
	snapshot->input =
		(struct policy_input){.path = SLICE("/a.yaml"), .text = slice_of(policy_text)};
	if (!snapshot_load_policy(snapshot, &error) || !slots_open(&slots, &error) ||
	    !slots_assign(&slots, snapshot, &error))
		fuzz_fail(__FILE__, __LINE__, error.text);
	for (size_t i = 0; i < snapshot->policy->source_count; i++)
		snapshot_set_value(snapshot, i, SLICE(SECRET));
	issuer.mint = mint_make(fuzz_buffer());
}

static void check_signing_key(struct reader reply)
{
	struct slice sandbox = reader_counted(&reply, 1);
	struct host host;

	REQUIRE(host_parse_bare(reader_counted(&reply, 1), &host));
	struct slice date = reader_counted(&reply, 1);
	reader_counted(&reply, 1);
	reader_counted(&reply, 1);
	if (reader_counted(&reply, 1).length)
		REQUIRE(slice_equal(sandbox, SLICE("signer")) && strcmp(host.text, "s3.test") == 0 &&
		        slice_is_listed(date, "20270114 20270115 20270116"));
	REQUIRE(reader_finished(&reply));
}

/* Some replies start by repeating the request, which could contain anything. */
static void check_replies(int fd, struct slice question)
{
	static char storage[CHANNEL_BODY_MAX];

	for (struct packet reply; packet_receive(fd, &storage, &reply);) {
		if (reply.type == TO_WORKER_SIGNING_KEY)
			check_signing_key(reader_of(reply.body));
		slice_take_prefix(&reply.body, question);
		REQUIRE(!secret_shows(reply.body));
	}
}

static void check_pending(void)
{
	REQUIRE(pending.all.count <= 2 * APPROVAL_REQUESTS_FOR_EACH_SANDBOX);
	LIST_EACH (pending_request, struct pending_request, in_all, &pending.all) {
		SCOPED(json_decrefp)
		json_t *shown =
			json_loads(pending_request->json, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
		REQUIRE(json_is_object(shown));
	}
}

void fuzz_one(struct slice input)
{
	struct worker_process process = {.workers = &workers};
	int pair[2];

	if (!runtime.snapshot)
		set_up();
	POLICY_EACH_SANDBOX (sandbox, runtime.snapshot->policy) {
		slots_find(&slots, sandbox)->unlisted_leaves = (struct rate){0};
		slots_find(&slots, sandbox)->signing_keys = (struct rate){0};
	}
	REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair) == 0);
	timer_init(&process.deadline, NULL);
	channel_open(&process.channel, pair[0], &monitor_channel_owner);
	for (is_killed = false; input.length && !is_killed;) {
		struct slice message = fuzz_part(&input);
		if (message.length == 0)
			continue;
		struct packet packet = {.type = (uint8_t)(FROM_WORKER_SYNCED + message.data[0]),
		                        .body = slice_skip(message, 1)};
		REQUIRE(packet_send(pair[1], &packet));
		process.channel.reader.run(&process.channel.reader);
		check_replies(pair[1], packet.body);
	}
	check_pending();
	pending_close(&pending);
	channel_close(&process.channel);
	timer_release(&process.deadline);
	fd_close(&pair[1]);
}
