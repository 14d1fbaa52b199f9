/*
 * Usage: audit_log STATE CALLS
 * Writes a sealed audit log as two busy workers would, and prints the time of its last moment.
 */
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "daemon/audit/write/writer.h"
#include "tests/unit/chance.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	WORKERS = 2,
	OPEN_CALLS = 32,  /* at once in each worker */
	LONG_CALLS = 256, /* the same, for calls that span several files */
	FILE_SIZE = 64 << 20,
	CALLS_PER_COMMIT = 256,
	CALLS_PER_SEAL = 16384,
	LAST_CALLS = 1000, /* in the last moment */
	SANDBOXES = 20,
	HOSTS = 200,
};

struct worker {
	struct audit_file file;
	struct audit_writer *writer;
	struct audit_id open[OPEN_CALLS + LONG_CALLS];
};

static struct worker workers[WORKERS];
static struct chance chance;
static struct error error = {"cannot write the log"};
static EVP_PKEY *key;
static char *folder;

static void require(bool done)
{
	if (done)
		return;
	notice("%s", error.text);
	exit(1);
}

static void seal(struct worker *worker, bool last)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX);

	require(audit_commit(worker->writer) &&
	        audit_file_seal(&worker->file, audit_written(worker->writer), last, key, &line) &&
	        file_write_all(worker->file.seals_fd, buffer_slice(&line)));
}

static void rotate(struct worker *worker)
{
	struct audit_file next;

	require(audit_file_continue(&next, folder, &worker->file, NULL, key, &error));
	seal(worker, true);
	audit_writer_free(worker->writer);
	audit_file_close(&worker->file);
	worker->file = next;
	worker->writer = audit_writer_new(next.log_fd, &next.start);
}

/* The call replaces an earlier open call, which then ends. One call in a thousand never ends. */
static void begin(struct worker *worker, const struct audit_call *call)
{
	size_t fate = chance_below(&chance, 1000);
	struct audit_id *place =
		&worker->open[fate == 0 ? OPEN_CALLS + chance_below(&chance, LONG_CALLS)
	                            : chance_below(&chance, OPEN_CALLS)];

	audit_begin(worker->writer, call);
	if (fate == 1)
		return;
	if (place->text[0])
		audit_end(worker->writer, place,
		          &(struct audit_outcome){.reason = REASON_NONE,
		                                  .status = 200,
		                                  .address = {ADDRESS_V4, {203, 0, 113, 7}},
		                                  .sent = chance_below(&chance, 2000),
		                                  .received = chance_below(&chance, 100000),
		                                  .microseconds = (int64_t)chance_below(&chance, 900000),
		                                  .complete = true});
	*place = call->id;
}

/* One call in twenty is refused, and one in four is given a secret. */
static void add_call(struct worker *worker)
{
	static const struct slice secret = SLICE_INIT("API_KEY");
	char sandbox[32], host[64], path[64];
	struct origin origin = {.scheme = SCHEME_HTTPS, .port = 443};

	snprintf(sandbox, sizeof sandbox, "agent-%zu", chance_below(&chance, SANDBOXES));
	snprintf(host, sizeof host, "api%zu.example.com", chance_below(&chance, HOSTS));
	snprintf(path, sizeof path, "/v1/items/%zu", chance_below(&chance, 1000000));
	require(host_parse(slice_of(host), &origin.host));

	struct audit_call call = {
		.id = audit_new_id(worker->writer),
		.reason = chance_below(&chance, 20) ? REASON_NONE : REASON_NOT_ALLOWED,
		.time = clock_wall(),
		.sandbox = slice_of(sandbox),
		.client = SLICE("10.200.0.2"),
		.policy = SLICE("9c1f3a7be0d24c55"),
		.origin = &origin,
		.method = chance_below(&chance, 3) ? SLICE("GET") : SLICE("POST"),
		.path = slice_of(path),
	};
	if (call.reason != REASON_NONE) {
		audit_whole(
			worker->writer, &call,
			&(struct audit_outcome){.reason = REASON_NONE, .status = 403, .complete = true});
		return;
	}
	call.rule = slice_of(host);
	call.rule_source = SLICE("keymoat.yaml:31");
	call.secrets = &secret;
	call.secret_count = chance_below(&chance, 4) == 0;
	begin(worker, &call);
}

static void add_calls(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		struct worker *worker = &workers[i % WORKERS];

		add_call(worker);
		if (i / WORKERS % CALLS_PER_COMMIT == 0)
			require(audit_commit(worker->writer));
		if (i / WORKERS % CALLS_PER_SEAL == 0)
			seal(worker, false);
		if (audit_written(worker->writer)->bytes >= FILE_SIZE)
			rotate(worker);
	}
	for (size_t i = 0; i < WORKERS; i++)
		seal(&workers[i], false);
}

static void start(const char *state)
{
	SCOPED(memory_release) char *path = memory_format("%s/seal.pub", state);

	chance = chance_seeded(0);
	key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
	folder = memory_format("%s/audit", state);
	require(key && file_make_folders(folder, 0700, &error));

	FILE *public_key = fopen(path, "w");
	require(public_key && PEM_write_PUBKEY(public_key, key) && fclose(public_key) == 0);
	for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
		require(audit_file_create(&worker->file, folder, "worker", NULL, key, &error));
		worker->writer = audit_writer_new(worker->file.log_fd, &worker->file.start);
	}
}

int main(int count, char **words)
{
	char storage[32];
	struct buffer moment = buffer_fixed(storage, sizeof storage);
	uint64_t calls;

	if (count != 3 || !number_parse(slice_of(words[2]), UINT64_MAX, &calls) || calls < LAST_CALLS) {
		notice("usage: audit_log STATE CALLS, with at least %d calls", LAST_CALLS);
		return 2;
	}
	start(words[1]);
	add_calls(calls - LAST_CALLS);
	usleep(2000);
	clock_format(&moment, clock_wall());
	add_calls(LAST_CALLS);
	for (size_t i = 0; i < WORKERS; i++)
		seal(&workers[i], true);
	return puts(buffer_text(&moment)) < 0;
}
