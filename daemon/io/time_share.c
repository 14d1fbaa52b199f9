#include "daemon/io/time_share.h"

#include "base/os/clock.h"

/* In microseconds. Short turns cost system calls, so a share that runs alone gets long ones. */
enum {
	SLICE_SHARED = 100,
	SLICE_ALONE = 5000,
	/* The clock also runs while the process does not, so a share is not blamed without limit. */
	SPENT_MAX = 50000,
};

static struct {
	const struct time_share *last; /* the share that ran most recently */
	int64_t shared_until;
	int64_t began; /* when its latest task began, in microseconds */
} shares;

static bool has_time(struct time_share *share)
{
	int64_t slice = loop_now() < shares.shared_until ? SLICE_SHARED : SLICE_ALONE;
	int64_t earned = (int64_t)(loop_turn() - share->turn) * slice;

	share->turn = loop_turn();
	share->spent = share->spent > earned ? share->spent - earned : 0;
	return share->spent < slice;
}

static void run(struct time_share *share, struct task *task)
{
	shares.began = clock_steady_microseconds();
	if (shares.last && shares.last != share)
		shares.shared_until = loop_now() + SECOND;
	shares.last = share;
	task->run(task);
	share->spent += clock_steady_microseconds() - shares.began;
	if (share->spent > SPENT_MAX)
		share->spent = SPENT_MAX;
}

bool time_share_must_yield(void)
{
	return clock_steady_microseconds() - shares.began >= SLICE_SHARED;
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
