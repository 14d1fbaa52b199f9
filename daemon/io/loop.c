#include "daemon/io/loop.h"

#include "base/memory.h"
#include "base/os/clock.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>

static struct {
	struct event_base *events;
	struct list waiting[PHASE_FREE + 1];
	int64_t now;
	uint64_t turn;
	bool stopping;
} loop;

void loop_open(void)
{
	struct event_config *config = memory_require(event_config_new());

	/* A closed socket or a file at its size limit is an error to handle, not a way to die. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
	loop.events = memory_require(event_base_new_with_config(config));
	event_config_free(config);
	loop.now = clock_steady();
	loop.stopping = false;
}

static void run_phase(enum phase phase)
{
	struct list *waiting = &loop.waiting[phase];

	for (size_t count = waiting->count; count && waiting->first; count--) {
		struct task *task = LIST_ITEM(waiting->first, struct task, link);
		list_remove(&task->link);
		(task->gate ? task->gate->admit : task->run)(task);
	}
}

void loop_close(void)
{
	while (loop.waiting[PHASE_FREE].first)
		run_phase(PHASE_FREE);
	event_base_free(STEAL(loop.events));
}

static bool has_waiting_task(void)
{
	for (size_t i = 0; i < COUNT_OF(loop.waiting); i++)
		if (loop.waiting[i].first)
			return true;
	return false;
}

void loop_run(void)
{
	static const enum phase turn[] = {
		PHASE_WORK, PHASE_RECORD, PHASE_WORK, PHASE_RECORD, PHASE_SEND, PHASE_FREE,
	};

	while (!loop.stopping) {
		event_base_loop(loop.events, EVLOOP_ONCE | (has_waiting_task() ? EVLOOP_NONBLOCK : 0));
		loop.now = clock_steady();
		loop.turn++;
		for (size_t i = 0; i < COUNT_OF(turn); i++)
			run_phase(turn[i]);
	}
	loop.stopping = false;
}

void loop_stop(void)
{
	loop.stopping = true;
}

int64_t loop_now(void)
{
	return loop.now;
}

uint64_t loop_turn(void)
{
	return loop.turn;
}

struct event_base *loop_events(void)
{
	return loop.events;
}

void task_schedule(struct task *task)
{
	if (!task->link.list)
		list_append(&loop.waiting[task->phase], &task->link);
}

void task_cancel(struct task *task)
{
	list_remove(&task->link);
}

static void on_event(evutil_socket_t fd, short events, void *task)
{
	(void)fd;
	(void)events;
	task_schedule(task);
}

/* Exits if there is no room for the event, because its owner would otherwise wait for ever. */
static void add_event(struct event *event, const struct timeval *interval)
{
	if (event_add(event, interval) < 0 && (errno == ENOMEM || errno == ENOSPC))
		memory_require(NULL);
}

void watch_start(struct watch *watch, int fd, short events, struct task *task)
{
	watch_stop(watch);
	watch->event = event_new(loop.events, fd, (short)(events | EV_PERSIST), on_event, task);
	add_event(memory_require(watch->event), NULL);
}

void watch_stop(struct watch *watch)
{
	if (watch->event)
		event_free(STEAL(watch->event));
}

static void timer_arm(struct timer *timer)
{
	int64_t delay = timer->due - loop.now;
	struct timeval interval = {.tv_sec = delay / SECOND, .tv_usec = delay % SECOND * 1000};

	if (!timer->event)
		timer->event = memory_require(evtimer_new(loop.events, on_event, &timer->task));
	timer->armed = timer->due;
	add_event(timer->event, &interval);
}

/*
 * The event fires at the earliest deadline that was set. The timer may have been moved or cleared
 * since then, so check it.
 */
static void timer_check(struct task *task)
{
	struct timer *timer = CONTAINER_OF(task, struct timer, task);

	timer->armed = 0;
	if (timer->due > loop.now) {
		timer_arm(timer);
	} else if (timer->due) {
		timer->due = 0;
		timer->expire(timer);
	}
}

void timer_init(struct timer *timer, void (*expire)(struct timer *timer))
{
	*timer = (struct timer){.task.run = timer_check, .expire = expire};
}

void timer_set(struct timer *timer, int64_t delay)
{
	timer->due = loop.now + (delay > 0 ? delay : 0);
	if (!timer->armed || timer->due < timer->armed)
		timer_arm(timer);
}

void timer_clear(struct timer *timer)
{
	timer->due = 0;
}

void timer_release(struct timer *timer)
{
	task_cancel(&timer->task);
	if (timer->event)
		event_free(STEAL(timer->event));
	timer->due = timer->armed = 0;
}
