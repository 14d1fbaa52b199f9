#include "daemon/io/time_share.h"

#include "base/os/clock.h"

/* In microseconds. Short turns cost system calls, so a share that runs alone gets long ones. */
enum {
	SLICE_SHARED = 100,
	SLICE_ALONE = 5000
};

static struct {
	const struct time_share *last; /* the share that ran most recently */
	int64_t shared_until;
} shares;

static bool has_time(struct time_share *share)
{
	if (share->turn != loop_turn()) {
		share->turn = loop_turn();
		share->spent = 0;
	}
	return share->spent < (loop_now() < shares.shared_until ? SLICE_SHARED : SLICE_ALONE);
}

static void run(struct time_share *share, struct task *task)
{
	int64_t began = clock_steady_microseconds();

	if (shares.last && shares.last != share)
		shares.shared_until = loop_now() + SECOND;
	shares.last = share;
	task->run(task);
	share->spent += clock_steady_microseconds() - began;
}

static void drain(struct task *own)
{
	struct time_share *share = CONTAINER_OF(own, struct time_share, drain);

	while (share->waiting.first && has_time(share)) {
		struct task *task = LIST_ITEM(share->waiting.first, struct task, link);
		list_remove(&task->link);
		run(share, task);
	}
	if (share->waiting.first)
		task_schedule(own);
}

static void admit(struct task *task)
{
	struct time_share *share = CONTAINER_OF(task->gate, struct time_share, gate);

	if (!share->waiting.first && has_time(share)) {
		run(share, task);
		return;
	}
	list_append(&share->waiting, &task->link);
	task_schedule(&share->drain);
}

void time_share_init(struct time_share *share)
{
	*share = (struct time_share){.gate.admit = admit, .drain.run = drain};
}

void time_share_release(struct time_share *share)
{
	task_cancel(&share->drain);
	if (shares.last == share)
		shares.last = NULL;
}
