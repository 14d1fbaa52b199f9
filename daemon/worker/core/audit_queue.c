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
	struct origin origin;
};

struct journal {
	int fd;
	struct audit_writer *writer;
	struct channel *keeper;
	struct census *census;
	struct task commit;
	struct list waiters;
	struct timer tick; /* runs a second after anything happened */
	struct list folds;
	struct fold strangers;
	struct audit_position reported;
	uint64_t file_size; /* at which the keeper is told at once, so that it sends the next file */
	bool full;
	int next_fd; /* -1 unless the present file must be finished first */
	struct audit_position next_start;
};

static void note_activity(struct journal *journal)
{
	task_schedule(&journal->commit);
	if (!timer_is_set(&journal->tick))
		timer_set(&journal->tick, SECOND);
}

static void report_position(struct journal *journal, enum position_mark mark)
{
	const struct audit_position *position = audit_written(journal->writer);
	char storage[POSITION_SIZE + 1];
	struct buffer body = buffer_fixed(storage, sizeof storage);

	if (position->lines == journal->reported.lines && mark == POSITION_REACHED)
		return;
	journal->reported = *position;
	position_encode(&body, position);
	buffer_add_number(&body, mark, 1);
	channel_send(journal->keeper,
	             &(struct packet){.type = FROM_WORKER_POSITION, .body = buffer_slice(&body)});
}

static void move_on(struct journal *journal)
{
	report_position(journal, POSITION_MOVED);
	fd_close(&journal->fd);
	journal->fd = fd_steal(&journal->next_fd);
	journal->reported = journal->next_start;
	audit_writer_move(journal->writer, journal->fd, &journal->next_start);
}

static bool takes_records(const struct journal *journal)
{
	return !journal->full && !audit_is_stuck(journal->writer);
}

static bool write_out(struct journal *journal)
{
	bool was_stuck = audit_is_stuck(journal->writer);
	bool written = audit_commit(journal->writer);

	if (written == was_stuck)
		atomic_store(&journal->census->stuck, !written);
	if (!written && !was_stuck)
		notice("cannot write the audit log, so calls are refused: %s", strerror(errno));
	else if (written && was_stuck)
		notice("the audit log can be written again");
	if (written && journal->next_fd >= 0)
		move_on(journal);
	else if (audit_written(journal->writer)->bytes >= journal->file_size &&
	         journal->reported.bytes < journal->file_size)
		report_position(journal, POSITION_REACHED);
	return written;
}

static void commit(struct task *task)
{
	struct journal *journal = CONTAINER_OF(task, struct journal, commit);
	bool written = write_out(journal);
	struct list covered = {0};

	/* A waiter that joins from here on has a record that this write did not cover. */
	while (journal->waiters.first)
		list_append(&covered, journal->waiters.first);
	while (covered.first) {
		struct journal_waiter *waiter = LIST_ITEM(covered.first, struct journal_waiter, link);
		list_remove(&waiter->link);
		waiter->resume(waiter, written);
	}
}

void journal_close_fold(struct journal *journal, struct fold *fold)
{
	struct folded *first = STEAL(fold->first);

	if (!first)
		return;
	list_remove(&fold->link);
	audit_whole(journal->writer, &first->call, &first->outcome);
	arena_release(&first->arena);
	free(first);
	note_activity(journal);
}

static void close_folds(struct journal *journal)
{
	LIST_EACH (fold, struct fold, link, &journal->folds)
		journal_close_fold(journal, fold);
}

static void tick(struct timer *timer)
{
	struct journal *journal = CONTAINER_OF(timer, struct journal, tick);

	if (takes_records(journal))
		close_folds(journal);
	if (!write_out(journal) || journal->folds.first)
		timer_set(timer, SECOND);
	report_position(journal, POSITION_REACHED);
}

struct journal *journal_new(int fd, const struct audit_position *start, struct channel *keeper,
                            struct budget *strangers, struct census *census)
{
	struct journal *journal = NEW(struct journal);

	*journal = (struct journal){
		.fd = fd,
		.writer = audit_writer_new(fd, start),
		.keeper = keeper,
		.census = census,
		.commit = {.run = commit, .phase = PHASE_RECORD},
		.strangers = {.rate = &strangers->refusals, .limit = REFUSALS_A_SECOND},
		.reported = *start,
		.file_size = UINT64_MAX,
		.next_fd = -1,
	};
	atomic_store(&census->stuck, false);
	timer_init(&journal->tick, tick);
	return journal;
}

void journal_free(struct journal *journal)
{
	if (!journal)
		return;
	close_folds(journal);
	report_position(journal, write_out(journal) ? POSITION_CLOSED : POSITION_REACHED);
	task_cancel(&journal->commit);
	timer_release(&journal->tick);
	audit_writer_free(journal->writer);
	fd_close(&journal->fd);
	fd_close(&journal->next_fd);
	free(journal);
}

bool journal_continue(struct journal *journal, int *fd, const struct audit_position *start)
{
	if (journal->next_fd >= 0)
		return false;
	journal->next_fd = fd_steal(fd);
	journal->next_start = *start;
	write_out(journal);
	return true;
}

void journal_set_terms(struct journal *journal, uint64_t file_size, bool full)
{
	journal->file_size = file_size;
	journal->full = full;
}

static struct census_mark mark_of(const struct audit_call *call)
{
	return (struct census_mark){call->census_row, call->flags, call->kind, call->reason};
}

bool journal_begin(struct journal *journal, struct audit_call *call, struct journal_waiter *waiter)
{
	if (journal->full || (audit_is_stuck(journal->writer) && !write_out(journal)))
		return false;
	call->id = audit_new_id(journal->writer);
	audit_begin(journal->writer, call);
	waiter->mark = mark_of(call);
	list_append(&journal->waiters, &waiter->link);
	note_activity(journal);
	return true;
}

void journal_end(struct journal *journal, const struct audit_id *id,
                 const struct audit_outcome *outcome, struct journal_waiter *waiter)
{
	list_remove(&waiter->link);
	audit_end(journal->writer, id, outcome);
	census_note_call(journal->census, &waiter->mark, outcome);
	note_activity(journal);
}

static struct folded *folded_new(const struct audit_call *call, const struct audit_outcome *outcome)
{
	struct folded *folded = NEW(struct folded);
	struct audit_call *copy = &folded->call;
	struct slice *borrowed[] = {
		&copy->sandbox, &copy->client, &copy->rule,     &copy->rule_source, &copy->policy,
		&copy->method,  &copy->path,   &copy->user,     &copy->detail,      &copy->name,
		&copy->run,     &copy->labels, &copy->grant,    &copy->approved_by, &copy->trace_id,
		&copy->span_id, &copy->from,   &copy->ancestors};

	*copy = *call;
	for (size_t i = 0; i < COUNT_OF(borrowed); i++)
		*borrowed[i] = arena_copy(&folded->arena, *borrowed[i]);
	if (call->origin) {
		folded->origin = *call->origin;
		copy->origin = &folded->origin;
	}
	copy->secret_count = 0;
	copy->flags |= AUDIT_FOLDED;
	folded->outcome = *outcome;
	folded->outcome.detail = (struct slice){0};
	return folded;
}

void journal_whole(struct journal *journal, struct fold *fold, struct audit_call *call,
                   const struct audit_outcome *outcome)
{
	struct census_mark mark = mark_of(call);

	census_note_call(journal->census, &mark, outcome);
	fold = fold ? fold : &journal->strangers;
	call->id = audit_new_id(journal->writer);
	if (takes_records(journal) && rate_admit(fold->rate, loop_now(), fold->limit)) {
		audit_whole(journal->writer, call, outcome);
	} else {
		if (!fold->first) {
			fold->first = folded_new(call, outcome);
			list_append(&journal->folds, &fold->link);
		}
		fold->first->call.count++;
		fold->first->call.flags |= call->flags;
		call->id = fold->first->call.id;
	}
	note_activity(journal);
}
