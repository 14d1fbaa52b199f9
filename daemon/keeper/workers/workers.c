#include "daemon/keeper/workers/workers.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/keeper/keeper.h"
#include "daemon/keeper/workers/child.h"
#include "daemon/keeper/workers/monitor.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#define DRAIN_TIME (30 * SECOND)
/* One that dies younger than this is not replaced at once, in case the next dies too. */
#define RESPITE (SECOND / 2)

static struct keeper *keeper_of(struct crew *crew)
{
	return CONTAINER_OF(crew, struct keeper, crew);
}

static void send_body(struct member *member, struct packet packet, struct buffer *body)
{
	packet.body = buffer_slice(body);
	channel_send(&member->channel, &packet);
	buffer_release(body);
}

static void send_sync(struct crew *crew, struct member *member)
{
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_number(&body, crew->serial, 8);
	send_body(member, (struct packet){.type = TO_WORKER_SYNC}, &body);
	if (!timer_is_set(&member->deadline))
		timer_set(&member->deadline, MEMBER_ANSWER_TIME);
}

static void send_attach(struct member *member, const struct attachment *attachment)
{
	struct packet packet = {.type = TO_WORKER_ATTACH, .fd_count = PLANTED_COUNT};
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	memcpy(packet.fds, attachment->sockets, sizeof attachment->sockets);
	buffer_add_counted(&body, slice_of(attachment->id), 1);
	buffer_add_counted(&body, slice_of(attachment->sandbox), 1);
	buffer_add_counted(&body, slice_of(attachment->run), 1);
	send_body(member, packet, &body);
}

static void send_detach(struct member *member, const struct attachment *attachment)
{
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_counted(&body, slice_of(attachment->id), 1);
	send_body(member, (struct packet){.type = TO_WORKER_DETACH}, &body);
}

static void send_listener(struct member *member, const struct listener_spec *listener)
{
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++) {
		int fd = ports_socket(&member->keeper->ports, listener, transport);
		if (fd < 0 || listener->kind == LISTENER_METRICS)
			continue;
		buffer_add_counted(&body, slice_of(listener->address), 2);
		send_body(member, (struct packet){TO_WORKER_LISTENER, {0}, {fd}, 1}, &body);
	}
}

static void send_snapshot(struct crew *crew, struct member *member)
{
	const struct keeper *keeper = keeper_of(crew);
	const struct policy *policy = keeper->snapshot->policy;
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	send_body(member, (struct packet){TO_WORKER_SNAPSHOT, {0}, {crew->snapshot_fd}, 1}, &body);
	POLICY_EACH_LISTENER (listener, policy)
		send_listener(member, listener);
	LIST_EACH (attachment, struct attachment, link, &keeper->attachments)
		send_attach(member, attachment);
	send_sync(crew, member);
}

static void send_start(struct crew *crew, struct member *member)
{
	struct keeper *keeper = keeper_of(crew);
	int censuses = metrics_share(&keeper->metrics, member->number);
	SCOPED(buffer_release) struct buffer key = buffer_growing(UINT16_MAX);
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	body.sensitive = true;
	buffer_add_number(&body, member->number, 8);
	position_encode(&body, &member->series.file.start);
	buffer_add(&body, slice_make(crew->ticket_keys, sizeof crew->ticket_keys));
	if (leaf_mint_export_key(keeper->mint, &key))
		buffer_add_counted(&body, buffer_slice(&key), 2);
	send_body(
		member,
		(struct packet){
			TO_WORKER_START, {0}, {member->series.file.log_fd, keeper->slots.fd, censuses}, 3},
		&body);
	series_start(&member->series, &member->channel);
}

static void on_deadline(struct timer *timer)
{
	struct member *member = CONTAINER_OF(timer, struct member, deadline);

	notice("worker %d does not answer", member->pid);
	member_kill(member);
}

static bool member_start(struct crew *crew, unsigned number, struct error *error)
{
	struct keeper *keeper = keeper_of(crew);
	SCOPED(memory_release) struct member *member = NEW(struct member);
	int fd;

	if (crew->snapshot_fd < 0 && (crew->snapshot_fd = snapshot_export(keeper->snapshot, error)) < 0)
		return false;
	if (!series_open(&member->series, &keeper->ledger, error))
		return false;
	if (!child_start(ROLE_WORKER, &member->pid, &fd, error)) {
		series_close(&member->series);
		return false;
	}
	member->keeper = keeper;
	member->number = number;
	member->started = loop_now();
	timer_init(&member->deadline, on_deadline);
	channel_open(&member->channel, fd, &monitor_of_workers);
	send_start(crew, member);
	grants_send_all(&keeper->grants, &member->channel);
	send_snapshot(crew, member);
	crew->members[number] = STEAL(member);
	return true;
}

void member_kill(struct member *member)
{
	if (!member->exited)
		kill(member->pid, SIGKILL);
}

static void member_dismiss(struct member *member, enum message_type order)
{
	member->leaving = true;
	channel_send(&member->channel, &(struct packet){.type = (uint8_t)order});
}

static void report_death(const struct member *member)
{
	if (WIFSIGNALED(member->wait_status))
		notice("worker %d died of signal %d", member->pid, WTERMSIG(member->wait_status));
	else
		notice("worker %d died with status %d", member->pid, WEXITSTATUS(member->wait_status));
}

/* Each try leaves an audit file behind, so tries that fail grow rarer, to one in 16 seconds. */
static void back_off(struct crew *crew)
{
	crew->failed_starts += crew->failed_starts < 5;
	timer_set(&crew->respite, RESPITE << crew->failed_starts);
}

/* Its process has exited, and all that it sent has been read. */
static void member_bury(struct crew *crew, struct member *member)
{
	struct keeper *keeper = keeper_of(crew);
	bool died = !member->leaving || member->wait_status != 0;

	crew->deaths += died;
	if (died)
		report_death(member);
	if (died && !member->synced)
		back_off(crew);
	else if (died && loop_now() < member->started + RESPITE)
		timer_set(&crew->respite, RESPITE);
	if (member->synced)
		crew->failed_starts = 0;
	crew->members[member->number] = NULL;
	pending_forget_worker(keeper, member);
	slots_forget_worker(&keeper->slots, member->number);
	metrics_forget_worker(&keeper->metrics, member->number);
	series_close(&member->series);
	timer_release(&member->deadline);
	free(member);
	if (died && keeper->phase == KEEPER_STARTING)
		keeper_stop(keeper, EXIT_FAILURE);
	else if (died && keeper->phase == KEEPER_STOPPING)
		keeper->status = EXIT_FAILURE;
}

static size_t wanted_count(const struct policy *policy)
{
	cpu_set_t cores;

	if (policy->workers)
		return policy->workers;
	if (sched_getaffinity(0, sizeof cores, &cores) < 0)
		return 1;
	return size_min((size_t)CPU_COUNT(&cores), POLICY_WORKERS_MAX);
}

static void keep_count(struct crew *crew)
{
	struct keeper *keeper = keeper_of(crew);
	size_t wanted = wanted_count(keeper->snapshot->policy), count = 0;
	struct error error;

	for (size_t i = 0; i < COUNT_OF(crew->members); i++)
		if (crew->members[i] && !crew->members[i]->leaving && ++count > wanted)
			member_dismiss(crew->members[i], TO_WORKER_RETIRE);
	for (unsigned i = 0; i < COUNT_OF(crew->members) && count < wanted; i++) {
		if (crew->members[i] || timer_is_set(&crew->respite))
			continue;
		if (member_start(crew, i, &error)) {
			count++;
			continue;
		}
		notice("cannot start a worker: %s", error.text);
		back_off(crew);
		if (keeper->phase == KEEPER_STARTING)
			keeper_stop(keeper, EXIT_FAILURE);
	}
}

static void tend(struct task *task)
{
	struct crew *crew = CONTAINER_OF(task, struct crew, tend);
	uint64_t synced = crew->serial;
	bool empty = true;

	for (size_t i = 0; i < COUNT_OF(crew->members); i++)
		if (crew->members[i] && crew->members[i]->exited && crew->members[i]->channel.fd < 0)
			member_bury(crew, crew->members[i]);
	if (keeper_of(crew)->phase != KEEPER_STOPPING)
		keep_count(crew);

	for (size_t i = 0; i < COUNT_OF(crew->members); i++) {
		empty = empty && !crew->members[i];
		if (crew->members[i] && crew->members[i]->synced < synced)
			synced = crew->members[i]->synced;
	}
	LIST_EACH (waiter, struct sync_waiter, link, &crew->waiters) {
		if (waiter->serial <= synced) {
			list_remove(&waiter->link);
			waiter->done(waiter);
		}
	}
	if (empty && keeper_of(crew)->phase == KEEPER_STOPPING)
		loop_stop();
}

void crew_reap(struct crew *crew)
{
	for (size_t i = 0; i < COUNT_OF(crew->members); i++) {
		struct member *member = crew->members[i];
		if (member && !member->exited)
			member->exited = waitpid(member->pid, &member->wait_status, WNOHANG) == member->pid;
	}
	task_schedule(&crew->tend);
}

void crew_adopt(struct crew *crew, int snapshot_fd)
{
	fd_close(&crew->snapshot_fd);
	crew->snapshot_fd = snapshot_fd;
	crew->serial++;
	for (size_t i = 0; i < COUNT_OF(crew->members); i++)
		if (crew->members[i])
			send_snapshot(crew, crew->members[i]);
	task_schedule(&crew->tend);
}

void crew_send_secret(struct crew *crew, size_t index)
{
	const struct snapshot *snapshot = keeper_of(crew)->snapshot;

	fd_close(&crew->snapshot_fd);
	for (size_t i = 0; i < COUNT_OF(crew->members); i++) {
		if (!crew->members[i])
			continue;
		struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};
		buffer_add_number(&body, index, 8);
		snapshot_encode_value(&body, snapshot->policy->sources[index], &snapshot->values[index], 2);
		send_body(crew->members[i], (struct packet){.type = TO_WORKER_SECRET}, &body);
	}
}

static void announce(struct crew *crew, const struct attachment *attachment,
                     void (*send)(struct member *member, const struct attachment *attachment))
{
	crew->serial++;
	for (size_t i = 0; i < COUNT_OF(crew->members); i++) {
		if (crew->members[i]) {
			send(crew->members[i], attachment);
			send_sync(crew, crew->members[i]);
		}
	}
}

void crew_attach(struct crew *crew, const struct attachment *attachment)
{
	announce(crew, attachment, send_attach);
}

void crew_detach(struct crew *crew, const struct attachment *attachment)
{
	announce(crew, attachment, send_detach);
}

void crew_sync(struct crew *crew)
{
	crew->serial++;
	for (size_t i = 0; i < COUNT_OF(crew->members); i++)
		if (crew->members[i])
			send_sync(crew, crew->members[i]);
}

void crew_announce(struct crew *crew, const struct packet *packet)
{
	for (size_t i = 0; i < COUNT_OF(crew->members); i++)
		if (crew->members[i])
			channel_send(&crew->members[i]->channel, packet);
	crew_sync(crew);
}

void crew_add_sandbox(struct crew *crew, const struct made *made)
{
	fd_close(&crew->snapshot_fd);
	for (size_t i = 0; i < COUNT_OF(crew->members); i++) {
		if (!crew->members[i])
			continue;
		struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};
		snapshot_encode_made(&body, keeper_of(crew)->snapshot, made);
		send_body(crew->members[i], (struct packet){.type = TO_WORKER_ADD_SANDBOX}, &body);
		for (size_t j = 0; j < made->charter.listen.count; j++)
			send_listener(crew->members[i], &made->listeners[j]);
	}
	crew_sync(crew);
}

void crew_remove_sandbox(struct crew *crew, const struct made *made)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	fd_close(&crew->snapshot_fd);
	buffer_add_counted(&body, made->charter.name, 1);
	crew_announce(crew,
	              &(struct packet){.type = TO_WORKER_REMOVE_SANDBOX, .body = buffer_slice(&body)});
}

void crew_await(struct crew *crew, struct sync_waiter *waiter)
{
	waiter->serial = crew->serial;
	list_append(&crew->waiters, &waiter->link);
	task_schedule(&crew->tend);
}

void crew_stop(struct crew *crew, bool at_once)
{
	for (size_t i = 0; i < COUNT_OF(crew->members); i++) {
		if (!crew->members[i])
			continue;
		member_dismiss(crew->members[i], at_once ? TO_WORKER_STOP : TO_WORKER_DRAIN);
		if (at_once)
			timer_set(&crew->members[i]->deadline, MEMBER_ANSWER_TIME);
	}
	timer_set(&crew->drain, DRAIN_TIME);
	task_schedule(&crew->tend);
}

static void on_drain_over(struct timer *timer)
{
	crew_stop(CONTAINER_OF(timer, struct crew, drain), true);
}

static void on_respite_over(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct crew, respite)->tend);
}

void crew_init(struct crew *crew)
{
	*crew = (struct crew){.snapshot_fd = -1, .tend.run = tend};
	random_fill(crew->ticket_keys, sizeof crew->ticket_keys);
	timer_init(&crew->respite, on_respite_over);
	timer_init(&crew->drain, on_drain_over);
}

void crew_release(struct crew *crew)
{
	explicit_bzero(crew->ticket_keys, sizeof crew->ticket_keys);
	fd_close(&crew->snapshot_fd);
	task_cancel(&crew->tend);
	timer_release(&crew->respite);
	timer_release(&crew->drain);
}
