#include "daemon/worker/admission/approval_requests.h"

#include "base/memory.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/core/worker.h"

#include <stdlib.h>

/*
 * A withdrawn inquiry counts until its reply comes, so a sandbox cannot fill the channel. The
 * keeper holds the true cap; this one leaves room for those on their way out.
 */
enum {
	QUEUE_MAX = 2 * INQUIRIES_FOR_EACH_SANDBOX
};

struct queue {
	char *sandbox;
	size_t count;
};

struct open_inquiry {
	uint64_t serial;
	struct worker *worker;
	struct queue *queue;
	struct inquirer *inquirer; /* NULL once it is withdrawn */
};

struct failure inquiries_failure(enum reply reply)
{
	static const char *const causes[REPLY_COUNT] = {
		[REPLY_REFUSED] = "the operator refused it",
		[REPLY_LATE] = "nobody answered in time",
		[REPLY_FULL] = "too many of its calls and requests await approval",
		[REPLY_CLOSED] = "nobody can be asked any more",
	};

	return failure_of(reply == REPLY_FULL ? REASON_OVER_BUDGET : REASON_NOT_APPROVED,
	                  causes[reply]);
}

static struct queue *open_queue(struct inquiries *inquiries, struct slice sandbox)
{
	struct queue *queue = table_get(&inquiries->queues, sandbox);

	if (!queue) {
		queue = NEW(struct queue);
		queue->sandbox = slice_duplicate(sandbox);
		table_put(&inquiries->queues, slice_of(queue->sandbox), queue);
	}
	return queue;
}

bool inquiries_ask(struct worker *worker, struct inquirer *inquirer, struct inquiry *inquiry,
                   struct failure *failure)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(INQUIRY_MAX);

	if (!inquiry_is_valid(inquiry))
		return failure_set(failure, REASON_NOT_APPROVED, "it is too long to show to the operator");

	struct queue *queue = open_queue(&worker->inquiries, inquiry->sandbox);
	if (queue->count == QUEUE_MAX) {
		*failure = inquiries_failure(REPLY_FULL);
		return false;
	}
	queue->count++;
	inquiry->serial = ++worker->inquiries.serial;
	inquirer->open = NEW(struct open_inquiry);
	*inquirer->open = (struct open_inquiry){inquiry->serial, worker, queue, inquirer};
	table_put(&worker->inquiries.open, KEY_OF(inquirer->open->serial), inquirer->open);
	inquiry_encode(&body, inquiry);
	channel_send(&worker->keeper,
	             &(struct packet){.type = FROM_WORKER_INQUIRY, .body = buffer_slice(&body)});
	return true;
}

void inquiries_withdraw(struct inquirer *inquirer)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(INQUIRY_MAX);
	struct open_inquiry *open = STEAL(inquirer->open);

	if (!open)
		return;
	open->inquirer = NULL;
	buffer_add_number(&body, open->serial, 8);
	buffer_add_counted(&body, slice_of(open->queue->sandbox), 1);
	channel_send(&open->worker->keeper,
	             &(struct packet){.type = FROM_WORKER_WITHDRAWAL, .body = buffer_slice(&body)});
}

static void open_inquiry_free(struct inquiries *inquiries, struct open_inquiry *open)
{
	struct queue *queue = open->queue;

	if (--queue->count == 0) {
		table_remove(&inquiries->queues, slice_of(queue->sandbox));
		free(queue->sandbox);
		free(queue);
	}
	free(open);
}

bool inquiries_on_reply(struct worker *worker, struct reader *body)
{
	uint64_t serial = reader_number(body, 8), reply = reader_number(body, 1);
	struct slice text = reader_counted(body, 1);
	struct open_inquiry *open = table_get(&worker->inquiries.open, KEY_OF(serial));

	if (!reader_finished(body) || !open || reply >= REPLY_COUNT)
		return false;

	struct inquirer *inquirer = open->inquirer;
	table_remove(&worker->inquiries.open, KEY_OF(serial));
	open_inquiry_free(&worker->inquiries, open);
	if (inquirer) {
		inquirer->open = NULL;
		inquirer->replied(inquirer, (enum reply)reply, text);
	}
	return true;
}

void inquiries_release(struct inquiries *inquiries)
{
	struct open_inquiry *open;

	TABLE_EACH (open, &inquiries->open)
		open_inquiry_free(inquiries, open);
	table_release(&inquiries->open);
	table_release(&inquiries->queues);
}
