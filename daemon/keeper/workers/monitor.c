#include "daemon/keeper/workers/monitor.h"

#include "base/os/clock.h"
#include "broker/aws/sigv4.h"
#include "daemon/keeper/keeper.h"
#include "policy/decide/decide.h"
#include "policy/secrets/aws.h"

/* Workers hold to ten a second among them. This is for one that no longer does. */
enum {
	UNLISTED_LEAVES_A_SECOND = 30,
	NAMES_MAX = 2 * (1 + UINT8_MAX)
};

/* For one sandbox, with room for every worker to ask at once. */
enum {
	SIGNING_KEYS_A_SECOND = 4 * POLICY_WORKERS_MAX
};

static struct worker_process *worker_process_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct worker_process, channel);
}

static bool on_synced(struct channel *channel, struct reader *body, int *fds)
{
	struct worker_process *process = worker_process_of(channel);
	struct workers *workers = &process->keeper->workers;
	uint64_t serial = reader_number(body, 8);

	(void)fds;
	if (!reader_finished(body) || serial <= process->synced || serial > workers->serial)
		return false;
	process->synced = serial;
	if (serial == workers->serial)
		timer_clear(&process->deadline);
	else
		timer_set(&process->deadline, WORKER_PROCESS_ANSWER_TIME);
	task_schedule(&workers->tend);
	return true;
}

/* A reload may have removed the sandbox while the request was on its way. */
static bool may_mint(struct keeper *keeper, struct slice name, const struct host *host)
{
	const struct sandbox *sandbox = policy_sandbox(keeper->snapshot->policy, name);

	return sandbox && (policy_reaches_host(sandbox, host) ||
	                   rate_admit(&slots_find(&keeper->slots, sandbox)->unlisted_leaves, loop_now(),
	                              UNLISTED_LEAVES_A_SECOND));
}

static bool on_leaf(struct channel *channel, struct reader *body, int *fds)
{
	struct keeper *keeper = worker_process_of(channel)->keeper;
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
	if (may_mint(keeper, sandbox, &host) &&
	    !leaf_mint_issue(keeper->mint, &host, clock_wall(), &certificate, &span, &error)) {
		notice("cannot make a certificate for %s: %s", host.text, error.text);
		buffer_release(&certificate);
	}
	buffer_add_number(&reply, (uint64_t)span.from, 8);
	buffer_add_number(&reply, (uint64_t)span.until, 8);
	buffer_add_counted(&reply, buffer_slice(&certificate), 2);
	channel_send(channel, &(struct packet){.type = TO_WORKER_LEAF, .body = buffer_slice(&reply)});
	return true;
}

/* The AWS secret key that the sandbox may sign with on this host, or nothing. */
static struct slice signing_secret(struct keeper *keeper, struct slice name,
                                   const struct host *host)
{
	const struct sandbox *sandbox = policy_sandbox(keeper->snapshot->policy, name);

	for (size_t i = 0; sandbox && i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		if (aws_part_of(secret->name) == AWS_SECRET_KEY && policy_secret_names_host(secret, host) &&
		    rate_admit(&slots_find(&keeper->slots, sandbox)->signing_keys, loop_now(),
		               SIGNING_KEYS_A_SECOND))
			return secret_reveal(&keeper->snapshot->values[secret->index]);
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

	struct slice secret = signing_secret(worker_process_of(channel)->keeper, sandbox, &host);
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
	uint64_t mark = reader_number(body, 1);

	(void)fds;
	return reader_finished(body) && mark <= POSITION_CLOSED &&
	       series_advance(&worker_process_of(channel)->series, &position, (enum position_mark)mark);
}

static bool on_grant_spent(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	grants_check_spent(worker_process_of(channel)->keeper, body->rest);
	return true;
}

static bool on_approval_request(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return pending_on_approval_request(worker_process_of(channel), body);
}

static bool on_withdrawal(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return pending_on_withdrawal(worker_process_of(channel), body);
}

static void on_ended(struct channel *channel, bool broken)
{
	struct worker_process *process = worker_process_of(channel);

	if (broken)
		notice("worker %d broke the rules of its channel", process->pid);
	if (broken || !process->leaving)
		worker_process_kill(process);
	else
		timer_set(&process->deadline, WORKER_PROCESS_ANSWER_TIME);
	task_schedule(&process->keeper->workers.tend);
}

static const struct channel_route routes[] = {
	{FROM_WORKER_SYNCED, 8, 0, on_synced},
	{FROM_WORKER_LEAF, NAMES_MAX, 0, on_leaf},
	{FROM_WORKER_SIGNING_KEY, SIGNING_QUESTION_MAX, 0, on_signing_key},
	{FROM_WORKER_POSITION, POSITION_SIZE + 1, 0, on_position},
	{FROM_WORKER_GRANT_SPENT, SHORT_ID_SIZE, 0, on_grant_spent},
	{FROM_WORKER_APPROVAL_REQUEST, APPROVAL_REQUEST_MAX, 0, on_approval_request},
	{FROM_WORKER_WITHDRAWAL, 8 + 1 + POLICY_SANDBOX_NAME_MAX, 0, on_withdrawal},
};

const struct channel_owner monitor_of_workers = {routes, COUNT_OF(routes), on_ended};
