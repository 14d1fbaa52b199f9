#include "daemon/io/time_share.h"

#include "base/os/clock.h"

/* In microseconds. Short turns cost system calls, so a lane that is alone gets long ones. */
enum {
	SLICE_SHARED = 100,
	SLICE_ALONE = 5000
};

static struct {
	const struct lane *last; /* to run */
	int64_t shared_until;
} lanes;

static bool has_time(struct lane *lane)
{
	if (lane->turn != loop_turn()) {
		lane->turn = loop_turn();
		lane->spent = 0;
	}
	return lane->spent < (loop_now() < lanes.shared_until ? SLICE_SHARED : SLICE_ALONE);
}

static void run(struct lane *lane, struct task *task)
{
	int64_t began = clock_steady_microseconds();

	if (lanes.last && lanes.last != lane)
		lanes.shared_until = loop_now() + SECOND;
	lanes.last = lane;
	task->run(task);
	lane->spent += clock_steady_microseconds() - began;
}

static void drain(struct task *own)
{
	struct lane *lane = CONTAINER_OF(own, struct lane, drain);

	while (lane->waiting.first && has_time(lane)) {
		struct task *task = LIST_ITEM(lane->waiting.first, struct task, link);
		list_remove(&task->link);
		run(lane, task);
	}
	if (lane->waiting.first)
		task_schedule(own);
}

void lane_admit(struct task *task)
{
	struct lane *lane = task->lane;

	if (!lane->waiting.first && has_time(lane)) {
		run(lane, task);
		return;
	}
	list_append(&lane->waiting, &task->link);
	lane->drain.run = drain;
	task_schedule(&lane->drain);
}

void lane_release(struct lane *lane)
{
	task_cancel(&lane->drain);
	if (lanes.last == lane)
		lanes.last = NULL;
}
