#include "daemon/keeper/workers/workers.h"

#include "base/memory.h"
#include "base/os/clock.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

/* A worker that has not answered by then may still hold an old policy, so it is killed. */
#define ANSWER_TIME (20 * SECOND)
#define DRAIN_TIME (30 * SECOND)
/* A worker that dies younger than this is replaced after this delay, as the next may die too. */
#define RESTART_DELAY (SECOND / 2)

static void worker_process_kill(struct worker_process *process)
{
	if (!process->exited)
		kill(process->pid, SIGKILL);
}

static void send_sync(struct workers *workers, struct worker_process *process)
{
	char storage[8];
	struct buffer body = buffer_fixed(storage, sizeof storage);

	buffer_add_number(&body, workers->serial, 8);
	channel_send(&process->channel,
	             &(struct packet){.type = TO_WORKER_SYNC, .body = buffer_slice(&body)});
	if (!timer_is_set(&process->deadline))
		timer_set(&process->deadline, ANSWER_TIME);
}

static void on_deadline(struct timer *timer)
{
	struct worker_process *process = CONTAINER_OF(timer, struct worker_process, deadline);

	notice("worker %d does not answer", process->pid);
	worker_process_kill(process);
}

bool workers_on_synced(struct channel *channel, struct reader *body, int *fds)
{
	struct worker_process *process = worker_process_of(channel);
	struct workers *workers = process->workers;
	uint64_t serial = reader_number(body, 8);

	(void)fds;
	if (!reader_finished(body) || serial <= process->synced || serial > workers->serial)
		return false;
	process->synced = serial;
	if (serial == workers->serial)
		timer_clear(&process->deadline);
	else
		timer_set(&process->deadline, ANSWER_TIME);
	task_schedule(&workers->supervise);
	return true;
}

void workers_on_channel_ended(struct channel *channel, bool broken)
{
	struct worker_process *process = worker_process_of(channel);

	if (broken)
		notice("worker %d broke the rules of its channel", process->pid);
	if (broken || !process->leaving)
		worker_process_kill(process);
	else
		timer_set(&process->deadline, ANSWER_TIME);
	task_schedule(&process->workers->supervise);
}

static bool worker_process_start(struct workers *workers, unsigned number, struct error *error)
{
	SCOPED(memory_release) struct worker_process *process = NEW(struct worker_process);

	*process = (struct worker_process){.workers = workers, .number = number, .started = loop_now()};
	if (!workers->start(workers->context, process, error))
		return false;
	timer_init(&process->deadline, on_deadline);
	send_sync(workers, process);
	workers->processes[number] = STEAL(process);
	return true;
}

static void worker_process_ask_to_end(struct worker_process *process, enum message_type type)
{
	process->leaving = true;
	channel_send(&process->channel, &(struct packet){.type = (uint8_t)type});
}

static void report_death(const struct worker_process *process)
{
	if (WIFSIGNALED(process->wait_status))
		notice("worker %d died of signal %d", process->pid, WTERMSIG(process->wait_status));
	else
		notice("worker %d died with status %d", process->pid, WEXITSTATUS(process->wait_status));
}

/* Each attempt leaves an audit file behind, so failed attempts slow down to one in 16 seconds. */
static void back_off(struct workers *workers)
{
	workers->failed_starts += workers->failed_starts < 5;
	timer_set(&workers->restart_delay, RESTART_DELAY << workers->failed_starts);
}

/* The process has exited, and all its messages have been read. */
static void worker_process_finish(struct workers *workers, struct worker_process *process)
{
	bool died = !process->leaving || process->wait_status != 0;

	workers->deaths += died;
	if (died)
		report_death(process);
	if (died && !process->synced)
		back_off(workers);
	else if (died && loop_now() < process->started + RESTART_DELAY)
		timer_set(&workers->restart_delay, RESTART_DELAY);
	if (process->synced)
		workers->failed_starts = 0;
	workers->processes[process->number] = NULL;
	workers->ended(workers->context, process);
	timer_release(&process->deadline);
	free(process);
	if (died)
		workers->failed(workers);
}

static size_t wanted_count(const struct workers *workers)
{
	cpu_set_t cores;

	if (workers->configured_count)
		return workers->configured_count;
	if (sched_getaffinity(0, sizeof cores, &cores) < 0)
		return 1;
	return size_min((size_t)CPU_COUNT(&cores), POLICY_WORKERS_MAX);
}

static void adjust_count(struct workers *workers)
{
	size_t wanted = wanted_count(workers), count = 0;
	struct error error;

	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i] && !workers->processes[i]->leaving && ++count > wanted)
			worker_process_ask_to_end(workers->processes[i], TO_WORKER_RETIRE);
	for (unsigned i = 0; i < COUNT_OF(workers->processes) && count < wanted; i++) {
		if (workers->processes[i] || timer_is_set(&workers->restart_delay))
			continue;
		if (worker_process_start(workers, i, &error)) {
			count++;
			continue;
		}
		notice("cannot start a worker: %s", error.text);
		back_off(workers);
		workers->failed(workers);
	}
}

static void supervise(struct task *task)
{
	struct workers *workers = CONTAINER_OF(task, struct workers, supervise);
	uint64_t synced = workers->serial;
	bool empty = true;

	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i] && workers->processes[i]->exited &&
		    workers->processes[i]->channel.fd < 0)
			worker_process_finish(workers, workers->processes[i]);
	if (!workers->stopping)
		adjust_count(workers);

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
	if (empty && workers->stopping)
		loop_stop();
}

void workers_reap(struct workers *workers)
{
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		struct worker_process *process = workers->processes[i];
		if (process && !process->exited)
			process->exited = waitpid(process->pid, &process->wait_status, WNOHANG) == process->pid;
	}
	task_schedule(&workers->supervise);
}

void workers_set_count(struct workers *workers, size_t count)
{
	workers->configured_count = count;
	task_schedule(&workers->supervise);
}

void workers_sync(struct workers *workers)
{
	workers->serial++;
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i])
			send_sync(workers, workers->processes[i]);
}

void workers_send(struct workers *workers, const struct packet *packet)
{
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i])
			channel_send(&workers->processes[i]->channel, packet);
}

void workers_announce(struct workers *workers, const struct packet *packet)
{
	workers_send(workers, packet);
	workers_sync(workers);
}

void workers_await(struct workers *workers, struct sync_waiter *waiter)
{
	waiter->serial = workers->serial;
	list_append(&workers->waiters, &waiter->link);
	task_schedule(&workers->supervise);
}

void workers_stop(struct workers *workers, bool at_once)
{
	workers->stopping = true;
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		if (!workers->processes[i])
			continue;
		worker_process_ask_to_end(workers->processes[i],
		                          at_once ? TO_WORKER_STOP : TO_WORKER_DRAIN);
		if (at_once)
			timer_set(&workers->processes[i]->deadline, ANSWER_TIME);
	}
	timer_set(&workers->drain, DRAIN_TIME);
	task_schedule(&workers->supervise);
}

static void on_drain_over(struct timer *timer)
{
	workers_stop(CONTAINER_OF(timer, struct workers, drain), true);
}

static void on_restart_delay_over(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct workers, restart_delay)->supervise);
}

void workers_init(struct workers *workers)
{
	workers->supervise.run = supervise;
	timer_init(&workers->restart_delay, on_restart_delay_over);
	timer_init(&workers->drain, on_drain_over);
}

void workers_release(struct workers *workers)
{
	task_cancel(&workers->supervise);
	timer_release(&workers->restart_delay);
	timer_release(&workers->drain);
}
