#include "daemon/keeper/workers/monitor.h"

#include "base/os/clock.h"
#include "broker/aws/sigv4.h"
#include "daemon/helpers/child.h"
#include "policy/decide/decide.h"
#include "policy/secrets/aws.h"

/* The workers together keep to ten a second. This limit is for a worker that is compromised. */
enum {
	UNLISTED_LEAVES_A_SECOND = 30,
	NAMES_MAX = 2 * (1 + UINT8_MAX)
};

/* The limit for each sandbox, which leaves room for every worker to ask at once. */
enum {
	SIGNING_KEYS_A_SECOND = 4 * POLICY_WORKERS_MAX
};

static struct monitor *monitor_of(struct channel *channel)
{
	return worker_process_of(channel)->workers->context;
}

/* A reload may have removed the sandbox while the request was on its way. */
static bool may_mint(struct monitor *monitor, struct slice name, const struct host *host)
{
	const struct sandbox *sandbox = policy_sandbox(monitor->runtime->snapshot->policy, name);

	return sandbox && (policy_reaches_host(sandbox, host) ||
	                   rate_admit(&slots_find(monitor->slots, sandbox)->unlisted_leaves, loop_now(),
	                              UNLISTED_LEAVES_A_SECOND));
}

static bool on_leaf(struct channel *channel, struct reader *body, int *fds)
{
	struct monitor *monitor = monitor_of(channel);
	SCOPED(buffer_release) struct buffer certificate = buffer_growing(CHANNEL_BODY_MAX / 2);
	SCOPED(buffer_release) struct buffer reply = buffer_growing(CHANNEL_BODY_MAX);
	struct leaf_span span = {0};
	struct error error;
	struct host host;

	(void)fds;
	buffer_add(&reply, body->rest);
	struct slice sandbox = reader_counted(body, 1);
	if (!host_parse(reader_counted(body, 1), &host) || !reader_finished(body))
		return false;
	if (may_mint(monitor, sandbox, &host) &&
	    !leaf_mint_issue(monitor->issuer->mint, &host, clock_wall(), &certificate, &span, &error)) {
		notice("cannot make a certificate for %s: %s", host.text, error.text);
		buffer_release(&certificate);
	}
	buffer_add_number(&reply, (uint64_t)span.from, 8);
	buffer_add_number(&reply, (uint64_t)span.until, 8);
	buffer_add_counted(&reply, buffer_slice(&certificate), 2);
	channel_send(channel, &(struct packet){.type = TO_WORKER_LEAF, .body = buffer_slice(&reply)});
	return true;
}

/* Returns the AWS secret key that the sandbox may sign with on this host, or an empty slice. */
static struct slice signing_secret(struct monitor *monitor, struct slice name,
                                   const struct host *host)
{
	const struct sandbox *sandbox = policy_sandbox(monitor->runtime->snapshot->policy, name);

	for (size_t i = 0; sandbox && i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		if (aws_part_of(secret->name) == AWS_SECRET_KEY && policy_secret_names_host(secret, host) &&
		    rate_admit(&slots_find(monitor->slots, sandbox)->signing_keys, loop_now(),
		               SIGNING_KEYS_A_SECOND))
			return secret_reveal(&monitor->runtime->snapshot->values[secret->index]);
	}
	return SLICE("");
}

static bool on_signing_key(struct channel *channel, struct reader *body, int *fds)
{
	SCOPED(buffer_release) struct buffer reply = {.limit = CHANNEL_BODY_MAX, .sensitive = true};
	struct sigv4_scope scope;
	struct sigv4_key key = {0};
	struct host host;

	(void)fds;
	buffer_add(&reply, body->rest);
	struct slice sandbox = reader_counted(body, 1), name = reader_counted(body, 1);
	scope.date = reader_counted(body, 1);
	scope.region = reader_counted(body, 1);
	scope.service = reader_counted(body, 1);
	if (!reader_finished(body) || !host_parse_bare(name, &host) || !sigv4_scope_fits(&scope, &host))
		return false;

	struct slice secret = signing_secret(monitor_of(channel), sandbox, &host);
	bool is_granted = secret.length && sigv4_date_is_near(scope.date, clock_wall());
	if (is_granted)
		sigv4_derive(secret, &scope, &key);
	buffer_add_counted(&reply, slice_make(key.bytes, is_granted ? sizeof key.bytes : 0), 1);
	explicit_bzero(&key, sizeof key);
	channel_send(channel,
	             &(struct packet){.type = TO_WORKER_SIGNING_KEY, .body = buffer_slice(&reply)});
	return true;
}

static bool on_position(struct channel *channel, struct reader *body, int *fds)
{
	struct audit_position position = position_decode(body);
	struct series *series = &monitor_of(channel)->series[worker_process_of(channel)->number];
	uint64_t mark = reader_number(body, 1);

	(void)fds;
	return reader_finished(body) && mark <= POSITION_CLOSED &&
	       series_advance(series, &position, (enum position_mark)mark);
}

static bool on_grant_spent(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	grants_check_spent(monitor_of(channel)->grants, body->rest);
	return true;
}

static bool on_approval_request(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return pending_on_approval_request(monitor_of(channel)->pending, channel, body);
}

static bool on_approval_piece(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return pending_on_piece(monitor_of(channel)->pending, channel, body);
}

static bool on_withdrawal(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return pending_on_withdrawal(monitor_of(channel)->pending, channel, body);
}

static const struct channel_route routes[] = {
	{FROM_WORKER_SYNCED, 8, 0, workers_on_synced},
	{FROM_WORKER_LEAF, NAMES_MAX, 0, on_leaf},
	{FROM_WORKER_SIGNING_KEY, SIGNING_QUESTION_MAX, 0, on_signing_key},
	{FROM_WORKER_POSITION, POSITION_SIZE + 1, 0, on_position},
	{FROM_WORKER_GRANT_SPENT, SHORT_ID_SIZE, 0, on_grant_spent},
	{FROM_WORKER_APPROVAL_REQUEST, CHANNEL_BODY_MAX, 0, on_approval_request},
	{FROM_WORKER_APPROVAL_PIECE, CHANNEL_BODY_MAX, 0, on_approval_piece},
	{FROM_WORKER_WITHDRAWAL, 8 + 1 + POLICY_SANDBOX_NAME_MAX, 0, on_withdrawal},
};

const struct channel_owner monitor_channel_owner = {routes, COUNT_OF(routes),
                                                    workers_on_channel_ended};

static void send_start(struct monitor *monitor, struct worker_process *process)
{
	const struct audit_file *log = &monitor->series[process->number].file;
	int counters = metrics_share(monitor->metrics, process->number);
	SCOPED(buffer_release) struct buffer key = buffer_growing(UINT16_MAX);
	SCOPED(buffer_release) struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};

	buffer_add_number(&body, process->number, 8);
	position_encode(&body, &log->start);
	buffer_add(&body, slice_make(monitor->ticket_keys, sizeof monitor->ticket_keys));
	if (leaf_mint_export_key(monitor->issuer->mint, &key))
		buffer_add_counted(&body, buffer_slice(&key), 2);
	channel_send(&process->channel, &(struct packet){TO_WORKER_START,
	                                                 buffer_slice(&body),
	                                                 {log->log_fd, monitor->slots->fd, counters},
	                                                 3});
}

bool monitor_start_worker(void *context, struct worker_process *process, struct error *error)
{
	struct monitor *monitor = context;
	struct series *series = &monitor->series[process->number];
	int fd;

	if (!publisher_prepare(monitor->publisher, error) ||
	    !series_open(series, monitor->audit_signer, error))
		return false;
	if (!child_start(ROLE_WORKER, &process->pid, &fd, error)) {
		series_close(series);
		return false;
	}
	channel_open(&process->channel, fd, &monitor_channel_owner);
	send_start(monitor, process);
	series_start(series, &process->channel);
	grants_send_all(monitor->grants, &process->channel);
	publisher_send_all(monitor->publisher, &process->channel);
	return true;
}

void monitor_forget_worker(void *context, struct worker_process *process)
{
	struct monitor *monitor = context;

	pending_forget_worker(monitor->pending, &process->channel);
	slots_forget_worker(monitor->slots, process->number);
	metrics_forget_worker(monitor->metrics, process->number);
	series_close(&monitor->series[process->number]);
}
