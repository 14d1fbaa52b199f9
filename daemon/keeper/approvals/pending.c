#include "daemon/keeper/approvals/pending.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/keeper/audit/acts.h"
#include "daemon/keeper/keeper.h"

#include <stdio.h>
#include <stdlib.h>

/* No connection waits on a request, and the person may be away. */
#define REQUEST_PATIENCE HOUR

enum {
	DESCRIPTION_MAX = 16 * INQUIRY_MAX /* a rule may triple a path, and JSON takes six for one */
};

static void reply(struct member *worker, uint64_t serial, enum reply outcome, const char *text)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_number(&body, serial, 8);
	buffer_add_number(&body, outcome, 1);
	buffer_add_counted(&body, slice_head(slice_of(text), UINT8_MAX), 1);
	channel_send(&worker->channel,
	             &(struct packet){.type = TO_WORKER_REPLY, .body = buffer_slice(&body)});
}

static void conclude(struct matter *matter, enum reply outcome, const char *user)
{
	struct docket *docket = matter->docket;
	struct pending *pending = &docket->keeper->pending;

	if (matter->worker)
		reply(matter->worker, matter->serial, outcome, user);
	table_remove(&pending->by_id, slice_of(matter->id));
	list_remove(&matter->in_all);
	list_remove(&matter->in_docket);
	list_remove(&matter->tiding.link);
	timer_release(&matter->deadline);
	free(matter->rule);
	free(matter->json);
	free(matter);
	if (docket->matters.count == 0) {
		table_remove(&pending->dockets, slice_of(docket->sandbox));
		free(docket);
	}
}

static void on_deadline(struct timer *timer)
{
	conclude(CONTAINER_OF(timer, struct matter, deadline), REPLY_LATE, NULL);
}

static void record(const struct matter *matter, const char *action, const char *user,
                   struct slice grant, struct slice reason)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(DESCRIPTION_MAX);

	jsonw_open(&detail, NULL, '{');
	jsonw_text(&detail, "id", matter->id);
	if (reason.length)
		jsonw_string(&detail, "reason", reason);
	jsonw_close(&detail, '}');
	act_record(matter->docket->keeper,
	           (struct act){action, user, matter->docket->sandbox, slice_of(matter->rule), grant,
	                        buffer_slice(&detail)});
}

static void write_time(struct buffer *out, const char *key, int64_t wall)
{
	char storage[32];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	clock_format(&text, wall);
	jsonw_string(out, key, buffer_slice(&text));
}

static void write_unless_empty(struct buffer *out, const char *key, struct slice value)
{
	if (value.length)
		jsonw_string(out, key, value);
}

static void write_call(struct buffer *out, const struct inquiry *inquiry)
{
	const struct target *target = &inquiry->target;

	write_unless_empty(out, "method", target->method);
	write_unless_empty(out, "method_override", target->override);
	jsonw_text(out, "scheme", scheme_name(target->origin.scheme));
	jsonw_text(out, "host", target->origin.host.text);
	jsonw_number(out, "port", target->origin.port);
	write_unless_empty(out, "path", target->path);
	write_unless_empty(out, "operation", inquiry->operation);
}

static char *describe(const struct matter *matter, const struct inquiry *inquiry,
                      const struct sandbox *sandbox, int64_t patience)
{
	static const char *const kinds[] = {
		[INQUIRY_CALL] = "call", [INQUIRY_OPERATION] = "operation", [INQUIRY_REQUEST] = "request"};
	SCOPED(buffer_release) struct buffer out = buffer_growing(DESCRIPTION_MAX);

	jsonw_open(&out, NULL, '{');
	jsonw_text(&out, "id", matter->id);
	jsonw_text(&out, "kind", kinds[matter->kind]);
	jsonw_text(&out, "sandbox", sandbox->name);
	if (sandbox->labels.length)
		jsonw_raw(&out, "labels", sandbox->labels);
	jsonw_text(&out, "rule", *matter->rule ? matter->rule : NULL);
	write_time(&out, "time", clock_wall());
	write_time(&out, "expires", clock_wall() + patience);
	if (matter->kind == INQUIRY_REQUEST)
		jsonw_string(&out, "reason", inquiry->reason);
	else
		write_call(&out, inquiry);
	jsonw_close(&out, '}');
	return slice_duplicate(buffer_slice(&out));
}

static char *rule_of(const struct inquiry *inquiry)
{
	SCOPED(buffer_release) struct buffer rule = buffer_growing(DESCRIPTION_MAX);

	if (inquiry->kind == INQUIRY_REQUEST)
		return slice_duplicate(inquiry->rule);
	target_format_rule(&rule, &inquiry->target);
	return slice_duplicate(buffer_slice(&rule));
}

static struct docket *open_docket(struct keeper *keeper, const struct sandbox *sandbox)
{
	struct docket *docket = table_get(&keeper->pending.dockets, slice_of(sandbox->name));

	if (!docket) {
		docket = NEW(struct docket);
		docket->keeper = keeper;
		snprintf(docket->sandbox, sizeof docket->sandbox, "%s", sandbox->name);
		table_put(&keeper->pending.dockets, slice_of(docket->sandbox), docket);
	}
	return docket;
}

static struct matter *file(struct docket *docket, const struct sandbox *sandbox,
                           const struct inquiry *inquiry)
{
	struct pending *pending = &docket->keeper->pending;
	struct matter *matter = NEW(struct matter);
	int64_t patience =
		inquiry->kind == INQUIRY_REQUEST ? REQUEST_PATIENCE : sandbox->policy->timeouts.ask;

	*matter = (struct matter){.kind = inquiry->kind, .rule = rule_of(inquiry), .docket = docket};
	short_id_choose(&matter->id, &pending->by_id);
	matter->json = describe(matter, inquiry, sandbox, patience);
	table_put(&pending->by_id, slice_of(matter->id), matter);
	list_append(&pending->all, &matter->in_all);
	list_append(&docket->matters, &matter->in_docket);
	timer_init(&matter->deadline, on_deadline);
	timer_set(&matter->deadline, patience);
	if (matter->kind == INQUIRY_REQUEST)
		record(matter, "request", NULL, SLICE(""), inquiry->reason);
	matter->tiding.json = matter->json;
	bell_ring(docket->keeper, &matter->tiding);
	return matter;
}

static struct matter *find_same_request(const struct docket *docket, const struct inquiry *inquiry)
{
	LIST_EACH (matter, struct matter, in_docket, &docket->matters)
		if (inquiry->kind == INQUIRY_REQUEST && matter->kind == INQUIRY_REQUEST &&
		    slice_equal(slice_of(matter->rule), inquiry->rule))
			return matter;
	return NULL;
}

bool pending_on_inquiry(struct member *worker, struct reader *body)
{
	struct keeper *keeper = worker->keeper;
	struct inquiry inquiry;

	if (!inquiry_decode(body, &inquiry))
		return false;

	const struct sandbox *sandbox = policy_sandbox(keeper->snapshot->policy, inquiry.sandbox);
	if (!sandbox || keeper->phase == KEEPER_STOPPING) {
		reply(worker, inquiry.serial, REPLY_CLOSED, NULL);
		return true;
	}
	struct docket *docket = open_docket(keeper, sandbox);
	struct matter *matter = find_same_request(docket, &inquiry);
	if (!matter && docket->matters.count < INQUIRIES_FOR_EACH_SANDBOX)
		matter = file(docket, sandbox, &inquiry);
	if (!matter) {
		reply(worker, inquiry.serial, REPLY_FULL, NULL);
	} else if (inquiry.kind == INQUIRY_REQUEST) {
		reply(worker, inquiry.serial, REPLY_FILED, matter->id);
	} else {
		matter->worker = worker;
		matter->serial = inquiry.serial;
	}
	return true;
}

/* If there is no such matter, its reply is on the way already. */
bool pending_on_withdrawal(struct member *worker, struct reader *body)
{
	uint64_t serial = reader_number(body, 8);
	const struct docket *docket =
		table_get(&worker->keeper->pending.dockets, reader_counted(body, 1));

	if (!reader_finished(body))
		return false;
	if (!docket)
		return true;
	LIST_EACH (matter, struct matter, in_docket, &docket->matters) {
		if (matter->worker == worker && matter->serial == serial) {
			conclude(matter, REPLY_CLOSED, NULL);
			break;
		}
	}
	return true;
}

void pending_decide(struct matter *matter, bool approved, const char *user, struct slice grant)
{
	struct keeper *keeper = matter->docket->keeper;

	record(matter, approved ? "approve" : "refuse", user, grant, SLICE(""));
	conclude(matter, approved ? REPLY_APPROVED : REPLY_REFUSED, user);
	crew_sync(&keeper->crew);
}

void pending_forget(struct keeper *keeper, struct slice sandbox)
{
	for (struct docket *docket; (docket = table_get(&keeper->pending.dockets, sandbox));)
		conclude(LIST_ITEM(docket->matters.first, struct matter, in_docket), REPLY_CLOSED, NULL);
}

void pending_prune(struct keeper *keeper)
{
	LIST_EACH (matter, struct matter, in_all, &keeper->pending.all)
		if (!policy_sandbox(keeper->snapshot->policy, slice_of(matter->docket->sandbox)))
			conclude(matter, REPLY_CLOSED, NULL);
}

void pending_forget_worker(struct keeper *keeper, const struct member *worker)
{
	LIST_EACH (matter, struct matter, in_all, &keeper->pending.all)
		if (matter->worker == worker)
			conclude(matter, REPLY_CLOSED, NULL);
}

void pending_close(struct keeper *keeper)
{
	LIST_EACH (matter, struct matter, in_all, &keeper->pending.all)
		conclude(matter, REPLY_CLOSED, NULL);
	table_release(&keeper->pending.by_id);
	table_release(&keeper->pending.dockets);
	bell_release(&keeper->pending.bell);
}
