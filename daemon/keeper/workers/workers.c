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

static struct keeper *keeper_of(struct workers *workers)
{
	return CONTAINER_OF(workers, struct keeper, workers);
}

static void send_body(struct worker_process *process, struct packet packet, struct buffer *body)
{
	packet.body = buffer_slice(body);
	channel_send(&process->channel, &packet);
	buffer_release(body);
}

static void send_sync(struct workers *workers, struct worker_process *process)
{
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_number(&body, workers->serial, 8);
	send_body(process, (struct packet){.type = TO_WORKER_SYNC}, &body);
	if (!timer_is_set(&process->deadline))
		timer_set(&process->deadline, WORKER_PROCESS_ANSWER_TIME);
}

static void send_attach(struct worker_process *process, const struct attachment *attachment)
{
	struct packet packet = {.type = TO_WORKER_ATTACH, .fd_count = NETNS_SOCKET_COUNT};
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	memcpy(packet.fds, attachment->sockets, sizeof attachment->sockets);
	buffer_add_counted(&body, slice_of(attachment->id), 1);
	buffer_add_counted(&body, slice_of(attachment->sandbox), 1);
	buffer_add_counted(&body, slice_of(attachment->run), 1);
	send_body(process, packet, &body);
}

static void send_detach(struct worker_process *process, const struct attachment *attachment)
{
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_counted(&body, slice_of(attachment->id), 1);
	send_body(process, (struct packet){.type = TO_WORKER_DETACH}, &body);
}

static void send_listener(struct worker_process *process, const struct listener_spec *listener)
{
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++) {
		int fd = ports_socket(&process->keeper->ports, listener, transport);
		if (fd < 0 || listener->kind == LISTENER_METRICS)
			continue;
		buffer_add_counted(&body, slice_of(listener->address), 2);
		send_body(process, (struct packet){TO_WORKER_LISTENER, {0}, {fd}, 1}, &body);
	}
}

static void send_snapshot(struct workers *workers, struct worker_process *process)
{
	const struct keeper *keeper = keeper_of(workers);
	const struct policy *policy = keeper->snapshot->policy;
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	send_body(process, (struct packet){TO_WORKER_SNAPSHOT, {0}, {workers->snapshot_fd}, 1}, &body);
	POLICY_EACH_LISTENER (listener, policy)
		send_listener(process, listener);
	LIST_EACH (attachment, struct attachment, link, &keeper->attachments)
		send_attach(process, attachment);
	send_sync(workers, process);
}

static void send_start(struct workers *workers, struct worker_process *process)
{
	struct keeper *keeper = keeper_of(workers);
	int all_counters = metrics_share(&keeper->metrics, process->number);
	SCOPED(buffer_release) struct buffer key = buffer_growing(UINT16_MAX);
	struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	body.sensitive = true;
	buffer_add_number(&body, process->number, 8);
	position_encode(&body, &process->series.file.start);
	buffer_add(&body, slice_make(workers->ticket_keys, sizeof workers->ticket_keys));
	if (leaf_mint_export_key(keeper->mint, &key))
		buffer_add_counted(&body, buffer_slice(&key), 2);
	send_body(
		process,
		(struct packet){
			TO_WORKER_START, {0}, {process->series.file.log_fd, keeper->slots.fd, all_counters}, 3},
		&body);
	series_start(&process->series, &process->channel);
}

static void on_deadline(struct timer *timer)
{
	struct worker_process *process = CONTAINER_OF(timer, struct worker_process, deadline);

	notice("worker %d does not answer", process->pid);
	worker_process_kill(process);
}

static bool worker_process_start(struct workers *workers, unsigned number, struct error *error)
{
	struct keeper *keeper = keeper_of(workers);
	SCOPED(memory_release) struct worker_process *process = NEW(struct worker_process);
	int fd;

	if (workers->snapshot_fd < 0 &&
	    (workers->snapshot_fd = snapshot_export(keeper->snapshot, error)) < 0)
		return false;
	if (!series_open(&process->series, &keeper->audit_signer, error))
		return false;
	if (!child_start(ROLE_WORKER, &process->pid, &fd, error)) {
		series_close(&process->series);
		return false;
	}
	process->keeper = keeper;
	process->number = number;
	process->started = loop_now();
	timer_init(&process->deadline, on_deadline);
	channel_open(&process->channel, fd, &monitor_of_workers);
	send_start(workers, process);
	grants_send_all(&keeper->grants, &process->channel);
	send_snapshot(workers, process);
	workers->processes[number] = STEAL(process);
	return true;
}

void worker_process_kill(struct worker_process *process)
{
	if (!process->exited)
		kill(process->pid, SIGKILL);
}

static void worker_process_dismiss(struct worker_process *process, enum message_type order)
{
	process->leaving = true;
	channel_send(&process->channel, &(struct packet){.type = (uint8_t)order});
}

static void report_death(const struct worker_process *process)
{
	if (WIFSIGNALED(process->wait_status))
		notice("worker %d died of signal %d", process->pid, WTERMSIG(process->wait_status));
	else
		notice("worker %d died with status %d", process->pid, WEXITSTATUS(process->wait_status));
}

/* Each try leaves an audit file behind, so tries that fail grow rarer, to one in 16 seconds. */
static void back_off(struct workers *workers)
{
	workers->failed_starts += workers->failed_starts < 5;
	timer_set(&workers->respite, RESPITE << workers->failed_starts);
}

/* Its process has exited, and all that it sent has been read. */
static void worker_process_bury(struct workers *workers, struct worker_process *process)
{
	struct keeper *keeper = keeper_of(workers);
	bool died = !process->leaving || process->wait_status != 0;

	workers->deaths += died;
	if (died)
		report_death(process);
	if (died && !process->synced)
		back_off(workers);
	else if (died && loop_now() < process->started + RESPITE)
		timer_set(&workers->respite, RESPITE);
	if (process->synced)
		workers->failed_starts = 0;
	workers->processes[process->number] = NULL;
	pending_forget_worker(keeper, process);
	slots_forget_worker(&keeper->slots, process->number);
	metrics_forget_worker(&keeper->metrics, process->number);
	series_close(&process->series);
	timer_release(&process->deadline);
	free(process);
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

static void keep_count(struct workers *workers)
{
	struct keeper *keeper = keeper_of(workers);
	size_t wanted = wanted_count(keeper->snapshot->policy), count = 0;
	struct error error;

	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i] && !workers->processes[i]->leaving && ++count > wanted)
			worker_process_dismiss(workers->processes[i], TO_WORKER_RETIRE);
	for (unsigned i = 0; i < COUNT_OF(workers->processes) && count < wanted; i++) {
		if (workers->processes[i] || timer_is_set(&workers->respite))
			continue;
		if (worker_process_start(workers, i, &error)) {
			count++;
			continue;
		}
		notice("cannot start a worker: %s", error.text);
		back_off(workers);
		if (keeper->phase == KEEPER_STARTING)
			keeper_stop(keeper, EXIT_FAILURE);
	}
}

static void tend(struct task *task)
{
	struct workers *workers = CONTAINER_OF(task, struct workers, tend);
	uint64_t synced = workers->serial;
	bool empty = true;

	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i] && workers->processes[i]->exited &&
		    workers->processes[i]->channel.fd < 0)
			worker_process_bury(workers, workers->processes[i]);
	if (keeper_of(workers)->phase != KEEPER_STOPPING)
		keep_count(workers);

	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		empty = empty && !workers->processes[i];
		if (workers->processes[i] && workers->processes[i]->synced < synced)
			synced = workers->processes[i]->synced;
	}
	LIST_EACH (waiter, struct sync_waiter, link, &workers->waiters) {
		if (waiter->serial <= synced) {
			list_remove(&waiter->link);
			waiter->done(waiter);
		}
	}
	if (empty && keeper_of(workers)->phase == KEEPER_STOPPING)
		loop_stop();
}

void workers_reap(struct workers *workers)
{
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		struct worker_process *process = workers->processes[i];
		if (process && !process->exited)
			process->exited = waitpid(process->pid, &process->wait_status, WNOHANG) == process->pid;
	}
	task_schedule(&workers->tend);
}

void workers_adopt(struct workers *workers, int snapshot_fd)
{
	fd_close(&workers->snapshot_fd);
	workers->snapshot_fd = snapshot_fd;
	workers->serial++;
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i])
			send_snapshot(workers, workers->processes[i]);
	task_schedule(&workers->tend);
}

void workers_send_secret(struct workers *workers, size_t index)
{
	const struct snapshot *snapshot = keeper_of(workers)->snapshot;

	fd_close(&workers->snapshot_fd);
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		if (!workers->processes[i])
			continue;
		struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};
		buffer_add_number(&body, index, 8);
		snapshot_encode_value(&body, snapshot->policy->sources[index], &snapshot->values[index], 2);
		send_body(workers->processes[i], (struct packet){.type = TO_WORKER_SECRET}, &body);
	}
}

static void announce(struct workers *workers, const struct attachment *attachment,
                     void (*send)(struct worker_process *process,
                                  const struct attachment *attachment))
{
	workers->serial++;
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		if (workers->processes[i]) {
			send(workers->processes[i], attachment);
			send_sync(workers, workers->processes[i]);
		}
	}
}

void workers_attach(struct workers *workers, const struct attachment *attachment)
{
	announce(workers, attachment, send_attach);
}

void workers_detach(struct workers *workers, const struct attachment *attachment)
{
	announce(workers, attachment, send_detach);
}

void workers_sync(struct workers *workers)
{
	workers->serial++;
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i])
			send_sync(workers, workers->processes[i]);
}

void workers_announce(struct workers *workers, const struct packet *packet)
{
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i])
			channel_send(&workers->processes[i]->channel, packet);
	workers_sync(workers);
}

void workers_add_sandbox(struct workers *workers, const struct dynamic_sandbox *dynamic)
{
	fd_close(&workers->snapshot_fd);
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		if (!workers->processes[i])
			continue;
		struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};
		snapshot_encode_dynamic_sandbox(&body, keeper_of(workers)->snapshot, dynamic);
		send_body(workers->processes[i], (struct packet){.type = TO_WORKER_ADD_SANDBOX}, &body);
		for (size_t j = 0; j < dynamic->spec.listen.count; j++)
			send_listener(workers->processes[i], &dynamic->listeners[j]);
	}
	workers_sync(workers);
}

void workers_remove_sandbox(struct workers *workers, const struct dynamic_sandbox *dynamic)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	fd_close(&workers->snapshot_fd);
	buffer_add_counted(&body, dynamic->spec.name, 1);
	workers_announce(
		workers, &(struct packet){.type = TO_WORKER_REMOVE_SANDBOX, .body = buffer_slice(&body)});
}

void workers_await(struct workers *workers, struct sync_waiter *waiter)
{
	waiter->serial = workers->serial;
	list_append(&workers->waiters, &waiter->link);
	task_schedule(&workers->tend);
}

void workers_stop(struct workers *workers, bool at_once)
{
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		if (!workers->processes[i])
			continue;
		worker_process_dismiss(workers->processes[i], at_once ? TO_WORKER_STOP : TO_WORKER_DRAIN);
		if (at_once)
			timer_set(&workers->processes[i]->deadline, WORKER_PROCESS_ANSWER_TIME);
	}
	timer_set(&workers->drain, DRAIN_TIME);
	task_schedule(&workers->tend);
}

static void on_drain_over(struct timer *timer)
{
	workers_stop(CONTAINER_OF(timer, struct workers, drain), true);
}

static void on_respite_over(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct workers, respite)->tend);
}

void workers_init(struct workers *workers)
{
	*workers = (struct workers){.snapshot_fd = -1, .tend.run = tend};
	random_fill(workers->ticket_keys, sizeof workers->ticket_keys);
	timer_init(&workers->respite, on_respite_over);
	timer_init(&workers->drain, on_drain_over);
}

void workers_release(struct workers *workers)
{
	explicit_bzero(workers->ticket_keys, sizeof workers->ticket_keys);
	fd_close(&workers->snapshot_fd);
	task_cancel(&workers->tend);
	timer_release(&workers->respite);
	timer_release(&workers->drain);
}
