#include "daemon/keeper/approvals/pending.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/keeper/approvals/held_content.h"

#include <stdio.h>
#include <stdlib.h>

/*
 * A request for a rule can wait long: no connection is held for it, and the operator may be away.
 */
#define REQUEST_TIMEOUT HOUR

enum {
	/* Escaping can triple a path in a rule, and JSON can take six bytes for one. */
	DESCRIPTION_MAX = 16 * APPROVAL_REQUEST_MAX
};

/* Who the log says has decided. */
#define DECIDER_USER "decider"

struct partial_request {
	uintptr_t worker;
	struct buffer bytes;
};

static void reply(struct channel *worker, uint64_t serial, enum reply outcome, const char *text)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_number(&body, serial, 8);
	buffer_add_number(&body, outcome, 1);
	buffer_add_counted(&body, slice_head(slice_of(text), UINT8_MAX), 1);
	channel_send(worker, &(struct packet){.type = TO_WORKER_REPLY, .body = buffer_slice(&body)});
}

static void close_request(struct pending_request *entry, enum reply outcome, const char *user)
{
	struct pending_queue *queue = entry->queue;
	struct pending *pending = queue->pending;

	if (entry->worker)
		reply(entry->worker, entry->serial, outcome, user);
	table_remove(&pending->by_id, slice_of(entry->id));
	list_remove(&entry->in_all);
	list_remove(&entry->in_queue);
	list_remove(&entry->notification.link);
	decider_withdraw(&pending->decider, &entry->question);
	timer_release(&entry->deadline);
	free(entry->rule);
	wider_approval_release(&entry->wider);
	free(entry->json);
	free(entry->decider_json);
	free(entry);
	if (queue->pending_requests.count == 0) {
		table_remove(&pending->queues, slice_of(queue->sandbox));
		free(queue);
	}
}

static void on_deadline(struct timer *timer)
{
	close_request(CONTAINER_OF(timer, struct pending_request, deadline), REPLY_LATE, NULL);
}

static void record(const struct pending_request *entry, const char *action, const char *user,
                   struct slice grant, struct slice reason)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(DESCRIPTION_MAX);

	jsonw_open(&detail, NULL, '{');
	jsonw_text(&detail, "id", entry->id);
	if (reason.length)
		jsonw_string(&detail, "reason", reason);
	jsonw_close(&detail, '}');
	audit_signer_record(entry->queue->pending->audit_signer,
	                    entry->queue->pending->runtime->snapshot->policy,
	                    (struct admin_action){action, user, entry->queue->sandbox,
	                                          slice_of(entry->rule), grant, buffer_slice(&detail)});
}

static void write_unless_empty(struct buffer *out, const char *key, struct slice value)
{
	if (value.length)
		jsonw_string(out, key, value);
}

static void write_call(struct buffer *out, const struct approval_request *request)
{
	const struct target *target = &request->target;

	write_unless_empty(out, "method", target->method);
	write_unless_empty(out, "method_override", target->override);
	jsonw_text(out, "scheme", scheme_name(target->origin.scheme));
	jsonw_text(out, "host", target->origin.host.text);
	jsonw_number(out, "port", target->origin.port);
	write_unless_empty(out, "path", target->path);
	write_unless_empty(out, "operation", request->operation);
}

static void describe(struct pending_request *entry, const struct approval_request *request,
                     const struct sandbox *sandbox, int64_t timeout)
{
	static const char *const kinds[] = {[APPROVAL_REQUEST_CALL] = "call",
	                                    [APPROVAL_REQUEST_OPERATION] = "operation",
	                                    [APPROVAL_REQUEST_REQUEST] = "request"};
	SCOPED(buffer_release) struct buffer out = buffer_growing(DESCRIPTION_MAX);
	const struct runtime *runtime = entry->queue->pending->runtime;

	jsonw_open(&out, NULL, '{');
	jsonw_text(&out, "id", entry->id);
	jsonw_text(&out, "kind", kinds[entry->kind]);
	jsonw_text(&out, "sandbox", sandbox->name);
	if (sandbox->labels.length)
		jsonw_raw(&out, "labels", sandbox->labels);
	jsonw_text(&out, "rule", *entry->rule ? entry->rule : NULL);
	write_unless_empty(&out, "host_rule", slice_of(entry->wider.host_rule));
	write_unless_empty(&out, "run", slice_of(runtime->run));
	write_unless_empty(&out, "project", slice_of(runtime->project));
	if (runtime->project)
		jsonw_boolean(&out, "can_keep", !entry->wider.why_not_kept);
	jsonw_time(&out, "time", clock_wall());
	jsonw_time(&out, "expires", clock_wall() + timeout);
	if (entry->kind == APPROVAL_REQUEST_REQUEST)
		jsonw_string(&out, "reason", request->reason);
	else
		write_call(&out, request);
	entry->summary_length = buffer_length(&out);
	held_content_write(&out, &request->content);

	size_t shared_length = buffer_length(&out);
	jsonw_close(&out, '}');
	entry->json = slice_duplicate(buffer_slice(&out));
	if (entry->kind == APPROVAL_REQUEST_REQUEST || sandbox->policy->decider.command.count == 0)
		return;
	buffer_truncate(&out, shared_length);
	held_content_write_exact(&out, &request->content);
	jsonw_close(&out, '}');
	entry->decider_json = slice_duplicate(buffer_slice(&out));
}

static void tell_people(struct pending_request *entry)
{
	struct pending *pending = entry->queue->pending;

	free(STEAL(entry->decider_json));
	entry->notification.json = entry->json;
	ask_hook_notify(&pending->ask_hook, &entry->notification);
	if (pending->observer)
		pending->observer->added(pending->observer, host_slice(&entry->host));
}

static void on_decided(struct decider_question *question, enum decision decision, const char *cause)
{
	static const enum reply replies[] = {[DECISION_ALLOW] = REPLY_APPROVED,
	                                     [DECISION_REFUSE] = REPLY_DECIDER_REFUSED,
	                                     [DECISION_FAILED] = REPLY_DECIDER_FAILED};
	struct pending_request *entry = CONTAINER_OF(question, struct pending_request, question);

	if (decision == DECISION_ASK) {
		tell_people(entry);
		return;
	}
	record(entry, decision == DECISION_ALLOW ? "approve" : "refuse", DECIDER_USER, SLICE(""),
	       slice_of(cause));
	close_request(entry, replies[decision], DECIDER_USER);
}

static char *rule_of(const struct approval_request *request)
{
	SCOPED(buffer_release) struct buffer rule = buffer_growing(DESCRIPTION_MAX);

	if (request->kind == APPROVAL_REQUEST_REQUEST)
		return slice_duplicate(request->rule);
	target_format_rule(&rule, &request->target);
	return slice_duplicate(buffer_slice(&rule));
}

static struct pending_queue *open_queue(struct pending *pending, const struct sandbox *sandbox)
{
	struct pending_queue *queue = table_get(&pending->queues, slice_of(sandbox->name));

	if (!queue) {
		queue = NEW(struct pending_queue);
		queue->pending = pending;
		snprintf(queue->sandbox, sizeof queue->sandbox, "%s", sandbox->name);
		table_put(&pending->queues, slice_of(queue->sandbox), queue);
	}
	return queue;
}

static struct pending_request *add_request(struct pending_queue *queue,
                                           const struct sandbox *sandbox,
                                           const struct approval_request *request)
{
	struct pending *pending = queue->pending;
	struct pending_request *entry = NEW(struct pending_request);
	int64_t timeout =
		request->kind == APPROVAL_REQUEST_REQUEST ? REQUEST_TIMEOUT : sandbox->policy->timeouts.ask;

	*entry =
		(struct pending_request){.kind = request->kind, .rule = rule_of(request), .queue = queue};
	entry->wider = wider_approval_of(sandbox, request);
	short_id_choose(&entry->id, &pending->by_id);
	entry->host = request->target.origin.host;
	describe(entry, request, sandbox, timeout);
	table_put(&pending->by_id, slice_of(entry->id), entry);
	list_append(&pending->all, &entry->in_all);
	list_append(&queue->pending_requests, &entry->in_queue);
	timer_init(&entry->deadline, on_deadline);
	timer_set(&entry->deadline, timeout);
	if (entry->kind == APPROVAL_REQUEST_REQUEST)
		record(entry, "request", NULL, SLICE(""), request->reason);
	entry->question = (struct decider_question){
		.id = entry->id, .json = entry->decider_json, .decided = on_decided};
	if (entry->decider_json)
		decider_ask(&pending->decider, &entry->question);
	else
		tell_people(entry);
	return entry;
}

static struct pending_request *find_same_request(const struct pending_queue *queue,
                                                 const struct approval_request *request)
{
	LIST_EACH (entry, struct pending_request, in_queue, &queue->pending_requests)
		if (request->kind == APPROVAL_REQUEST_REQUEST && entry->kind == APPROVAL_REQUEST_REQUEST &&
		    slice_equal(slice_of(entry->rule), request->rule))
			return entry;
	return NULL;
}

bool pending_on_piece(struct pending *pending, const struct channel *worker, struct reader *body)
{
	uintptr_t key = (uintptr_t)worker;
	struct partial_request *partial = table_get(&pending->partial, KEY_OF(key));

	if (!partial) {
		partial = NEW(struct partial_request);
		*partial = (struct partial_request){key, buffer_growing(APPROVAL_REQUEST_MAX)};
		table_put(&pending->partial, KEY_OF(partial->worker), partial);
	}
	buffer_add(&partial->bytes, body->rest);
	return !partial->bytes.overflowed;
}

/* The caller releases the result. */
static struct buffer take_pieces(struct pending *pending, const struct channel *worker)
{
	uintptr_t key = (uintptr_t)worker;
	struct partial_request *partial = table_get(&pending->partial, KEY_OF(key));
	struct buffer bytes = partial ? partial->bytes : buffer_growing(APPROVAL_REQUEST_MAX);

	if (partial)
		table_remove(&pending->partial, KEY_OF(key));
	free(partial);
	return bytes;
}

bool pending_on_approval_request(struct pending *pending, struct channel *worker,
                                 struct reader *body)
{
	SCOPED(buffer_release) struct buffer bytes = take_pieces(pending, worker);
	struct approval_request request;

	buffer_add(&bytes, body->rest);

	struct reader whole = reader_of(buffer_slice(&bytes));
	if (bytes.overflowed || !approval_request_decode(&whole, &request))
		return false;

	const struct sandbox *sandbox =
		policy_sandbox(pending->runtime->snapshot->policy, request.sandbox);
	if (!sandbox || pending->runtime->phase == KEEPER_STOPPING) {
		reply(worker, request.serial, REPLY_CLOSED, NULL);
		return true;
	}
	struct pending_queue *queue = open_queue(pending, sandbox);
	struct pending_request *entry = find_same_request(queue, &request);
	if (!entry && queue->pending_requests.count < APPROVAL_REQUESTS_FOR_EACH_SANDBOX)
		entry = add_request(queue, sandbox, &request);
	if (!entry) {
		reply(worker, request.serial, REPLY_FULL, NULL);
	} else if (request.kind == APPROVAL_REQUEST_REQUEST) {
		reply(worker, request.serial, REPLY_FILED, entry->id);
	} else {
		entry->worker = worker;
		entry->serial = request.serial;
	}
	return true;
}

/* If the request is no longer pending, its reply is already on the way to the worker. */
bool pending_on_withdrawal(struct pending *pending, struct channel *worker, struct reader *body)
{
	uint64_t serial = reader_number(body, 8);
	const struct pending_queue *queue = table_get(&pending->queues, reader_counted(body, 1));

	if (!reader_finished(body))
		return false;
	if (!queue)
		return true;
	LIST_EACH (entry, struct pending_request, in_queue, &queue->pending_requests) {
		if (entry->worker == worker && entry->serial == serial) {
			close_request(entry, REPLY_CLOSED, NULL);
			break;
		}
	}
	return true;
}

void pending_decide(struct pending_request *entry, bool approved, const char *user,
                    struct slice grant)
{
	struct pending *pending = entry->queue->pending;

	record(entry, approved ? "approve" : "refuse", user, grant, SLICE(""));
	close_request(entry, approved ? REPLY_APPROVED : REPLY_REFUSED, user);
	workers_sync(pending->workers);
}

void pending_forget(struct pending *pending, struct slice sandbox)
{
	for (struct pending_queue *queue; (queue = table_get(&pending->queues, sandbox));)
		close_request(LIST_ITEM(queue->pending_requests.first, struct pending_request, in_queue),
		              REPLY_CLOSED, NULL);
}

void pending_prune(struct pending *pending)
{
	LIST_EACH (entry, struct pending_request, in_all, &pending->all)
		if (!policy_sandbox(pending->runtime->snapshot->policy, slice_of(entry->queue->sandbox)))
			close_request(entry, REPLY_CLOSED, NULL);
}

void pending_forget_worker(struct pending *pending, const struct channel *worker)
{
	struct buffer pieces = take_pieces(pending, worker);

	buffer_release(&pieces);
	LIST_EACH (entry, struct pending_request, in_all, &pending->all)
		if (entry->worker == worker)
			close_request(entry, REPLY_CLOSED, NULL);
}

void pending_close(struct pending *pending)
{
	LIST_EACH (entry, struct pending_request, in_all, &pending->all)
		close_request(entry, REPLY_CLOSED, NULL);
	table_release(&pending->by_id);
	table_release(&pending->queues);
	ask_hook_release(&pending->ask_hook);
	decider_release(&pending->decider);
}

void pending_release(struct pending *pending)
{
	struct partial_request *partial;

	pending_close(pending);
	TABLE_EACH (partial, &pending->partial) {
		buffer_release(&partial->bytes);
		free(partial);
	}
	table_release(&pending->partial);
}
