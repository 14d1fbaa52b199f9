/*
 * The process's event loop. An event only schedules a task, and only the loop runs tasks. So no
 * task runs inside another, and no function here calls back before it returns.
 *
 * Each turn polls and then runs the phases WORK, RECORD, WORK, RECORD, SEND and FREE. A phase runs
 * the tasks that were waiting when it began. So the audit records of a turn are written together
 * before its output is sent, and a closed object stays readable until the turn ends.
 */
#pragma once

#include "base/list.h"

#include <stdint.h>

enum phase {
	PHASE_WORK,
	PHASE_RECORD,
	PHASE_SEND,
	PHASE_FREE
};

struct task {
	struct link link;
	void (*run)(struct task *task);
	enum phase phase;
	struct task_gate *gate; /* NULL if the task runs as soon as its phase comes */
};

/* The loop passes a task to its gate, which runs it now or makes it wait. See time_share.h. */
struct task_gate {
	void (*admit)(struct task *task);
};

/* Schedules a task when a descriptor is ready or a signal arrives. The zero value is stopped. */
struct watch {
	struct event *event;
};

/* A deadline. Moving it later is very cheap, so that can be done after every read. */
struct timer {
	struct task task;
	void (*expire)(struct timer *timer);
	struct event *event;
	int64_t due, armed; /* steady times; 0 for never */
};

void loop_open(void);
void loop_close(void);

/* Runs until the end of the turn in which loop_stop() is called. It may then be run again. */
void loop_run(void);
void loop_stop(void);

/* The steady time at the start of this turn. */
int64_t loop_now(void);

/* The number of the current turn. */
uint64_t loop_turn(void);

struct event_base *loop_events(void);

/* A task that is waiting already keeps its place. */
void task_schedule(struct task *task);
void task_cancel(struct task *task);

/* Level-triggered. `events` holds EV_READ or EV_WRITE, or is EV_SIGNAL with a signal's number. */
void watch_start(struct watch *watch, int fd, short events, struct task *task);
void watch_stop(struct watch *watch);

void timer_init(struct timer *timer, void (*expire)(struct timer *timer));
void timer_set(struct timer *timer, int64_t delay);
void timer_clear(struct timer *timer);
void timer_release(struct timer *timer);

static inline bool timer_is_set(const struct timer *timer)
{
	return timer->due != 0;
}
