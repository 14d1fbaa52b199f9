#include "daemon/worker/admission/approval_requests.h"

#include "base/memory.h"
#include "daemon/ipc/messages.h"

#include <stdlib.h>

/*
 * A withdrawn request counts until its reply comes, so that a sandbox cannot fill the channel. The
 * keeper enforces the real limit. This one is higher, to leave room for withdrawn requests.
 */
enum {
	QUEUE_MAX = 2 * APPROVAL_REQUESTS_FOR_EACH_SANDBOX
};

struct queue {
	char *sandbox;
	size_t count;
};

struct open_approval_request {
	uint64_t serial;
	struct channel *keeper;
	struct queue *queue;
	struct approval_waiter *waiter; /* NULL once it is withdrawn */
};

struct failure approval_requests_failure(enum reply reply)
{
	static const char *const causes[REPLY_COUNT] = {
		[REPLY_REFUSED] = "the operator refused it",
		[REPLY_LATE] = "nobody answered in time",
		[REPLY_FULL] = "too many of its calls and requests await approval",
		[REPLY_CLOSED] = "nobody can be asked any more",
		[REPLY_DECIDER_REFUSED] = "the operator's decider refused it",
		[REPLY_DECIDER_FAILED] = "the operator's decider gave no valid answer",
	};

	return failure_of(reply == REPLY_FULL ? REASON_OVER_BUDGET : REASON_NOT_APPROVED,
	                  causes[reply]);
}

static struct queue *open_queue(struct approval_requests *requests, struct slice sandbox)
{
	struct queue *queue = table_get(&requests->queues, sandbox);

	if (!queue) {
		queue = NEW(struct queue);
		queue->sandbox = slice_duplicate(sandbox);
		table_put(&requests->queues, slice_of(queue->sandbox), queue);
	}
	return queue;
}

static void send_in_pieces(struct channel *keeper, struct slice rest)
{
	for (; rest.length > CHANNEL_BODY_MAX; rest = slice_skip(rest, CHANNEL_BODY_MAX))
		channel_send(keeper, &(struct packet){.type = FROM_WORKER_APPROVAL_PIECE,
		                                      .body = slice_head(rest, CHANNEL_BODY_MAX)});
	channel_send(keeper, &(struct packet){.type = FROM_WORKER_APPROVAL_REQUEST, .body = rest});
}

bool approval_requests_ask(struct approval_requests *requests, struct approval_waiter *waiter,
                           struct approval_request *request, struct failure *failure)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(APPROVAL_REQUEST_MAX);

	if (!approval_request_is_valid(request))
		return failure_set(failure, REASON_NOT_APPROVED, "it is too long to show to the operator");

	struct queue *queue = open_queue(requests, request->sandbox);
	if (queue->count == QUEUE_MAX) {
		*failure = approval_requests_failure(REPLY_FULL);
		return false;
	}
	queue->count++;
	request->serial = ++requests->serial;
	waiter->open = NEW(struct open_approval_request);
	*waiter->open =
		(struct open_approval_request){request->serial, requests->keeper, queue, waiter};
	table_put(&requests->open, KEY_OF(waiter->open->serial), waiter->open);
	approval_request_encode(&body, request);
	send_in_pieces(requests->keeper, buffer_slice(&body));
	return true;
}

void approval_requests_withdraw(struct approval_waiter *waiter)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(APPROVAL_REQUEST_MAX);
	struct open_approval_request *open = STEAL(waiter->open);

	if (!open)
		return;
	open->waiter = NULL;
	buffer_add_number(&body, open->serial, 8);
	buffer_add_counted(&body, slice_of(open->queue->sandbox), 1);
	channel_send(open->keeper,
	             &(struct packet){.type = FROM_WORKER_WITHDRAWAL, .body = buffer_slice(&body)});
}

static void open_approval_request_free(struct approval_requests *requests,
                                       struct open_approval_request *open)
{
	struct queue *queue = open->queue;

	if (--queue->count == 0) {
		table_remove(&requests->queues, slice_of(queue->sandbox));
		free(queue->sandbox);
		free(queue);
	}
	free(open);
}

bool approval_requests_on_reply(struct approval_requests *requests, struct reader *body)
{
	uint64_t serial = reader_number(body, 8), reply = reader_number(body, 1);
	struct slice text = reader_counted(body, 1);
	struct open_approval_request *open = table_get(&requests->open, KEY_OF(serial));

	if (!reader_finished(body) || !open || reply >= REPLY_COUNT)
		return false;

	struct approval_waiter *waiter = open->waiter;
	table_remove(&requests->open, KEY_OF(serial));
	open_approval_request_free(requests, open);
	if (waiter) {
		waiter->open = NULL;
		waiter->replied(waiter, (enum reply)reply, text);
	}
	return true;
}

void approval_requests_release(struct approval_requests *requests)
{
	struct open_approval_request *open;

	TABLE_EACH (open, &requests->open)
		open_approval_request_free(requests, open);
	table_release(&requests->open);
	table_release(&requests->queues);
}
