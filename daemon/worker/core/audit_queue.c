#include "daemon/worker/core/audit_queue.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/ipc/messages.h"

#include <errno.h>
#include <stdlib.h>

struct folded {
	struct arena arena;
	struct audit_call call;
	struct audit_outcome outcome;
};

struct audit_queue {
	int fd;
	struct audit_writer *writer;
	struct channel *keeper;
	struct counters *counters;
	struct task commit;
	struct list waiters;
	struct timer tick; /* runs one second after any new record */
	struct list folds;
	struct fold unidentified;
	struct audit_position reported;
	uint64_t file_size; /* at this size the keeper is asked for the next file */
	bool full;
	int next_fd; /* the file to switch to after the next successful write, or -1 */
	struct audit_position next_start;
};

static void note_activity(struct audit_queue *audit_queue)
{
	task_schedule(&audit_queue->commit);
	if (!timer_is_set(&audit_queue->tick))
		timer_set(&audit_queue->tick, SECOND);
}

static void report_position(struct audit_queue *audit_queue, enum position_mark mark)
{
	const struct audit_position *position = audit_written(audit_queue->writer);
	char storage[POSITION_SIZE + 1];
	struct buffer body = buffer_fixed(storage, sizeof storage);

	if (position->lines == audit_queue->reported.lines && mark == POSITION_REACHED)
		return;
	audit_queue->reported = *position;
	position_encode(&body, position);
	buffer_add_number(&body, mark, 1);
	channel_send(audit_queue->keeper,
	             &(struct packet){.type = FROM_WORKER_POSITION, .body = buffer_slice(&body)});
}

static void switch_file(struct audit_queue *audit_queue)
{
	report_position(audit_queue, POSITION_MOVED);
	fd_close(&audit_queue->fd);
	audit_queue->fd = fd_steal(&audit_queue->next_fd);
	audit_queue->reported = audit_queue->next_start;
	audit_writer_move(audit_queue->writer, audit_queue->fd, &audit_queue->next_start);
}

static bool takes_records(const struct audit_queue *audit_queue)
{
	return !audit_queue->full && !audit_is_stuck(audit_queue->writer);
}

static bool write_out(struct audit_queue *audit_queue)
{
	bool was_stuck = audit_is_stuck(audit_queue->writer);
	bool written = audit_commit(audit_queue->writer);

	if (written == was_stuck)
		atomic_store(&audit_queue->counters->stuck, !written);
	if (!written && !was_stuck)
		notice("cannot write the audit log, so calls are refused: %s", strerror(errno));
	else if (written && was_stuck)
		notice("the audit log can be written again");
	if (written && audit_queue->next_fd >= 0)
		switch_file(audit_queue);
	else if (audit_written(audit_queue->writer)->bytes >= audit_queue->file_size &&
	         audit_queue->reported.bytes < audit_queue->file_size)
		report_position(audit_queue, POSITION_REACHED);
	return written;
}

static void commit(struct task *task)
{
	struct audit_queue *audit_queue = CONTAINER_OF(task, struct audit_queue, commit);
	bool written = write_out(audit_queue);
	struct list covered = {0};

	/* A waiter that is added during these callbacks must wait for the next write. */
	while (audit_queue->waiters.first)
		list_append(&covered, audit_queue->waiters.first);
	while (covered.first) {
		struct audit_queue_waiter *waiter =
			LIST_ITEM(covered.first, struct audit_queue_waiter, link);
		list_remove(&waiter->link);
		waiter->resume(waiter, written);
	}
}

void audit_queue_close_fold(struct audit_queue *audit_queue, struct fold *fold)
{
	struct folded *first = STEAL(fold->first);

	if (!first)
		return;
	list_remove(&fold->link);
	audit_whole(audit_queue->writer, &first->call, &first->outcome);
	arena_release(&first->arena);
	free(first);
	note_activity(audit_queue);
}

static void close_folds(struct audit_queue *audit_queue)
{
	LIST_EACH (fold, struct fold, link, &audit_queue->folds)
		audit_queue_close_fold(audit_queue, fold);
}

static void tick(struct timer *timer)
{
	struct audit_queue *audit_queue = CONTAINER_OF(timer, struct audit_queue, tick);

	if (takes_records(audit_queue))
		close_folds(audit_queue);
	if (!write_out(audit_queue) || audit_queue->folds.first)
		timer_set(timer, SECOND);
	report_position(audit_queue, POSITION_REACHED);
}

struct audit_queue *audit_queue_new(int fd, const struct audit_position *start,
                                    struct channel *keeper, struct budget *unidentified,
                                    struct counters *counters)
{
	struct audit_queue *audit_queue = NEW(struct audit_queue);

	*audit_queue = (struct audit_queue){
		.fd = fd,
		.writer = audit_writer_new(fd, start),
		.keeper = keeper,
		.counters = counters,
		.commit = {.run = commit, .phase = PHASE_RECORD},
		.unidentified = {.rate = budget_rate(unidentified, RATE_REFUSALS),
	                     .limit = REFUSALS_A_SECOND},
		.reported = *start,
		.file_size = UINT64_MAX,
		.next_fd = -1,
	};
	atomic_store(&counters->stuck, false);
	timer_init(&audit_queue->tick, tick);
	return audit_queue;
}

void audit_queue_free(struct audit_queue *audit_queue)
{
	if (!audit_queue)
		return;
	close_folds(audit_queue);
	report_position(audit_queue, write_out(audit_queue) ? POSITION_CLOSED : POSITION_REACHED);
	task_cancel(&audit_queue->commit);
	timer_release(&audit_queue->tick);
	audit_writer_free(audit_queue->writer);
	fd_close(&audit_queue->fd);
	fd_close(&audit_queue->next_fd);
	free(audit_queue);
}

bool audit_queue_continue(struct audit_queue *audit_queue, int *fd,
                          const struct audit_position *start)
{
	if (audit_queue->next_fd >= 0)
		return false;
	audit_queue->next_fd = fd_steal(fd);
	audit_queue->next_start = *start;
	write_out(audit_queue);
	return true;
}

void audit_queue_set_terms(struct audit_queue *audit_queue, uint64_t file_size, bool full)
{
	audit_queue->file_size = file_size;
	audit_queue->full = full;
}

static struct counters_mark mark_of(const struct audit_call *call)
{
	return (struct counters_mark){call->counters_row, call->flags, call->kind, call->reason};
}

bool audit_queue_begin(struct audit_queue *audit_queue, struct audit_call *call,
                       struct audit_queue_waiter *waiter)
{
	if (audit_queue->full || (audit_is_stuck(audit_queue->writer) && !write_out(audit_queue)))
		return false;
	call->id = audit_new_id(audit_queue->writer);
	audit_begin(audit_queue->writer, call);
	waiter->mark = mark_of(call);
	list_append(&audit_queue->waiters, &waiter->link);
	note_activity(audit_queue);
	return true;
}

void audit_queue_end(struct audit_queue *audit_queue, const struct audit_id *id,
                     const struct audit_outcome *outcome, struct audit_queue_waiter *waiter)
{
	list_remove(&waiter->link);
	audit_end(audit_queue->writer, id, outcome);
	counters_note_call(audit_queue->counters, &waiter->mark, outcome);
	note_activity(audit_queue);
}

static struct folded *folded_new(const struct audit_call *call, const struct audit_outcome *outcome)
{
	struct folded *folded = NEW(struct folded);

	folded->call = audit_call_copy(&folded->arena, call);
	folded->call.secret_count = 0;
	folded->call.flags |= AUDIT_FOLDED;
	folded->outcome = audit_outcome_copy(&folded->arena, outcome);
	return folded;
}

void audit_queue_whole(struct audit_queue *audit_queue, struct fold *fold, struct audit_call *call,
                       const struct audit_outcome *outcome)
{
	struct counters_mark mark = mark_of(call);

	counters_note_call(audit_queue->counters, &mark, outcome);
	fold = fold ? fold : &audit_queue->unidentified;
	call->id = audit_new_id(audit_queue->writer);
	if (takes_records(audit_queue) && rate_admit(fold->rate, loop_now(), fold->limit)) {
		audit_whole(audit_queue->writer, call, outcome);
	} else {
		if (!fold->first) {
			fold->first = folded_new(call, outcome);
			list_append(&audit_queue->folds, &fold->link);
		}
		fold->first->call.count++;
		fold->first->call.flags |= call->flags;
		call->id = fold->first->call.id;
	}
	note_activity(audit_queue);
}
