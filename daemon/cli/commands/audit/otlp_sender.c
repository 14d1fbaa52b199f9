#include "daemon/cli/commands/audit/otlp_sender.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "broker/sources/post.h"
#include "certs/trust.h"
#include "daemon/audit/export/otlp.h"
#include "daemon/cli/config.h"
#include "daemon/keeper/secrets/fetch_process.h"
#include "policy/decide/address_guard.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/rand.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define REQUEST_TIME (30 * SECOND)
#define BACKOFF_FIRST (SECOND / 4)
#define BACKOFF_MOST (30 * SECOND)

enum {
	HEADERS_MAX = 64 * 1024,
	MESSAGE_SHOWN = 300,
};

static bool read_url(struct otlp_sender *sender, const char *url, struct origin *origin,
                     struct error *error)
{
	struct slice path;

	if (!source_split_url(slice_of(url), origin, &path))
		return error_set(error, "--otlp takes a URL such as http://localhost:4318, with no user, "
		                        "password, space or #");
	if (path.length && !slice_equal(path, SLICE("/")))
		sender->url = slice_duplicate(slice_of(url));
	else
		sender->url = memory_format("%s%sv1/logs", url, path.length ? "" : "/");
	return true;
}

static bool read_headers(struct otlp_sender *sender, const struct origin *origin,
                         struct error *error)
{
	const char *name = "OTEL_EXPORTER_OTLP_LOGS_HEADERS";

	if (!slice_of(getenv(name)).length)
		name = "OTEL_EXPORTER_OTLP_HEADERS";
	sender->headers = (struct buffer){.limit = HEADERS_MAX, .sensitive = true};
	if (!otlp_parse_headers(slice_of(getenv(name)), &sender->headers, error))
		return error_prefix(error, "%s", name);
	if (buffer_length(&sender->headers) && origin->scheme != SCHEME_HTTPS &&
	    !source_is_loopback(&origin->host))
		return error_set(error, "%s may hold a key, so --otlp needs https:// or loopback", name);
	buffer_add_text(&sender->headers, "Content-Type: application/x-protobuf\n");
	return !sender->headers.overflowed || error_set(error, "%s is too long", name);
}

static bool read_parent_login(const struct policy *policy, const struct host *host,
                              struct secret *login, struct error *error)
{
	const struct secret_spec *spec = policy->upstream.proxy_auth;

	if (!spec || !policy_parent(policy, host) || source_is_loopback(host))
		return true;
	if (spec->from.fetch)
		return error_set(error, "an export needs upstream.proxy_auth in a variable or a file");
	return source_read(&spec->from, login, error) || error_prefix(error, "upstream.proxy_auth");
}

static bool write_job(struct buffer *out, const struct invocation *invocation,
                      const struct origin *origin, struct error *error)
{
	SCOPED(memory_release)
	char *path = config_exists(invocation) ? config_locate(invocation, error) : NULL;
	SCOPED(policy_input_release) struct policy_input input = {0};
	SCOPED(buffer_release) struct buffer roots = buffer_growing(TRUST_PEM_MAX);
	SCOPED(secret_release) struct secret login = {0};
	SCOPED(policy_release)
	struct policy *policy =
		policy_input_read(&input, path, error) ? policy_load(&input, error) : NULL;

	if (!policy || !trust_gather(&roots, &policy->upstream, error) ||
	    !read_parent_login(policy, &origin->host, &login, error))
		return false;
	job_encode(out, &input,
	           &(struct job){.timeout = REQUEST_TIME,
	                         .roots = buffer_slice(&roots),
	                         .proxy_auth = secret_reveal(&login)});
	return true;
}

static bool start_program(struct otlp_sender *sender, struct slice job, struct error *error)
{
	SCOPED(memory_release) char *program = fetch_process_locate_program();
	int ends[2] = {-1, -1};
	bool paired = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
	SCOPED(fd_close) int ours = ends[0];
	SCOPED(fd_close) int theirs = ends[1];

	signal(SIGPIPE, SIG_IGN);
	if (!paired ||
	    (errno = fetch_process_spawn(program, POST_ARGUMENT, theirs, theirs, &sender->pid)))
		return error_set_errno(error, "cannot start %s", program);
	fd_close(&theirs);
	sender->fd = fd_steal(&ours);
	return post_write_frame(sender->fd, job) || error_set_errno(error, "cannot use %s", program);
}

bool otlp_sender_open(struct otlp_sender *sender, const struct invocation *invocation,
                      const char *url, struct error *error)
{
	SCOPED(buffer_release) struct buffer job = {.limit = JOB_MAX, .sensitive = true};
	struct origin origin;

	return read_url(sender, url, &origin, error) && read_headers(sender, &origin, error) &&
	       write_job(&job, invocation, &origin, error) &&
	       start_program(sender, buffer_slice(&job), error);
}

/* Returns between half of `time` and all of it, so that exporters do not all retry together. */
static int64_t with_jitter(int64_t time)
{
	uint16_t chance = 0;

	(void)!RAND_bytes((uint8_t *)&chance, sizeof chance);
	return time - time / 2 * chance / UINT16_MAX;
}

static void describe(const struct post_answer *answer, struct error *error)
{
	struct otlp_answer reply = otlp_read_answer(answer->status, answer->body);
	struct slice message = slice_head(reply.message, MESSAGE_SHOWN);
	const char *colon = message.length ? ": " : "";

	if (!answer->status)
		error_write(error, "%.*s", SLICE_ARGS(answer->body));
	else if (answer->status / 100 != 2)
		error_write(error, "the receiver answered %u%s%.*s", answer->status, colon,
		            SLICE_ARGS(message));
	else if (reply.rejected)
		notice("the receiver rejected %" PRIu64 " of a request's calls for good%s%.*s",
		       reply.rejected, colon, SLICE_ARGS(message));
	else if (message.length)
		notice("the receiver warns: %.*s", SLICE_ARGS(message));
}

bool otlp_sender_deliver(struct otlp_sender *sender, struct slice request, struct error *error)
{
	SCOPED(buffer_release) struct buffer frame = buffer_growing(REPORT_MAX);
	struct post post = {slice_of(sender->url), buffer_slice(&sender->headers), request};
	int64_t began = clock_steady(), backoff = BACKOFF_FIRST;
	struct post_answer answer;

	for (;;) {
		if (!post_write(sender->fd, &post) || !post_read_answer(sender->fd, &frame, &answer))
			return error_set(error, FETCH_PROGRAM " ended without an answer");
		describe(&answer, error);
		if (!otlp_may_retry(answer.status))
			break;

		int64_t pause = answer.retry_after ? answer.retry_after : with_jitter(backoff);
		if (clock_steady() + pause - began > sender->retry_time)
			return error_prefix(error, "giving up");
		notice("%s; trying again in %.1f s", error->text, (double)pause / SECOND);
		poll(NULL, 0, (int)pause);
		backoff = 2 * backoff < BACKOFF_MOST ? 2 * backoff : BACKOFF_MOST;
	}
	if (answer.status / 100 == 2 && backoff > BACKOFF_FIRST)
		notice("the receiver takes calls again");
	return answer.status / 100 == 2;
}

void otlp_sender_release(struct otlp_sender *sender)
{
	if (sender->pid) {
		fd_close(&sender->fd);
		waitpid(sender->pid, NULL, 0);
	}
	buffer_release(&sender->headers);
	free(sender->url);
}
