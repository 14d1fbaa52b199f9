#include "daemon/worker/dns/responder.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/audit/write/subject.h"
#include "daemon/io/datagram.h"
#include "daemon/io/socket.h"
#include "daemon/wire/dns/dns.h"
#include "policy/net/alias.h"

#include <event2/event.h>
#include <stdlib.h>

enum {
	DATAGRAMS_AT_ONCE = 16
};

struct responder {
	const struct listener *listener;
	const struct tenants *tenants;
	int fd;
	struct watch watch;
	struct task task;
};

struct context {
	const struct listener *listener;
	const struct tenants *tenants;
	struct address source, asked;
};

struct judgement {
	enum reason reason;
	enum dns_code code;
	const struct rule *rule;
};

static struct judgement judge(const struct tenant *tenant, const struct dns_query *query)
{
	if (!tenant)
		return (struct judgement){REASON_UNKNOWN_SANDBOX, DNS_REFUSED, NULL};
	if (query->fault != DNS_NO_ERROR)
		return (struct judgement){REASON_MALFORMED, query->fault, NULL};
	if (query->host.length == 0)
		return (struct judgement){REASON_MALFORMED, DNS_NO_SUCH_NAME, NULL};
	if (policy_reaches_host(tenant->sandbox, &query->host))
		return (struct judgement){REASON_NONE, DNS_NO_ERROR, NULL};

	struct origin usual = {SCHEME_HTTPS, query->host, scheme_default_port(SCHEME_HTTPS)};
	struct origin_verdict origin_verdict = policy_decide_origin(tenant->sandbox, &usual);
	return (struct judgement){origin_verdict.rule ? REASON_DENIED : REASON_NOT_ALLOWED,
	                          DNS_NO_SUCH_NAME, origin_verdict.rule};
}

static void record(const struct context *context, struct tenant *tenant,
                   const struct dns_query *query, const struct judgement *judgement)
{
	char type_storage[DNS_TYPE_TEXT_SIZE], source_storage[ENDPOINT_TEXT_SIZE];
	struct buffer type = buffer_fixed(type_storage, sizeof type_storage);
	struct buffer source = buffer_fixed(source_storage, sizeof source_storage);
	struct fold *fold = NULL;

	if (query->question.length)
		dns_format_type(&type, query->type);
	if (context->source.family != ADDRESS_NONE)
		address_format(&source, &context->source);
	if (tenant)
		fold = judgement->reason == REASON_NONE ? &tenant->queries : &tenant->refusals;

	struct audit_call call = {
		.time = clock_wall(),
		.kind = AUDIT_DNS,
		.sandbox = slice_of(tenant ? tenant->name : NULL),
		.counters_row = tenant ? budget_counters_row(tenant->budget) : COUNTERS_ROW_OF_UNIDENTIFIED,
		.client = buffer_slice(&source),
		.run = slice_of(context->listener->run),
		.reason = judgement->reason,
		.rule = slice_of(judgement->rule ? judgement->rule->text : NULL),
		.rule_source = slice_of(judgement->rule ? judgement->rule->source : NULL),
		.policy = slice_of(context->tenants->snapshot->policy->digest),
		.method = buffer_slice(&type),
		.name = query->host.length ? host_slice(&query->host)
	                               : slice_make(query->name, query->name_length),
	};
	audit_set_subject(&call, tenant ? tenant->sandbox : NULL);
	audit_queue_whole(context->tenants->audit_queue, fold, &call,
	                  &(struct audit_outcome){.reason = REASON_NONE, .complete = true});
}

static const struct address *address_for(const struct context *context, struct tenant *tenant,
                                         const struct host *host)
{
	const struct address *own = alias_address(tenant->sandbox, host);

	if (!own && slice_of(context->listener->run).length)
		own = lookups_add(&tenant->lookups, tenant->sandbox, host);
	if (own)
		return own;
	return context->listener->gateway.family != ADDRESS_NONE ? &context->listener->gateway
	                                                         : &context->asked;
}

/* False if the packet gets no answer. */
static bool respond(const struct context *context, struct slice packet, struct buffer *out)
{
	struct tenant *tenant = listener_tenant(context->listener, context->tenants, &context->source);
	struct dns_query query;
	bool answerable = dns_parse_query(packet, &query);

	if (!answerable)
		query.fault = DNS_FORMAT_ERROR;
	struct judgement judgement = judge(tenant, &query);
	struct dns_answer answer = {judgement.code, NULL, reason_info(judgement.reason)->name};

	record(context, tenant, &query, &judgement);
	if (tenant && judgement.reason == REASON_NONE)
		answer.address = address_for(context, tenant, &query.host);
	else if (tenant && !(judgement.rule &&
	                     sandbox_has_quiet_rule(tenant->sandbox, slice_of(judgement.rule->text))))
		recent_add(budget_recent_refusals(tenant->budget), judgement.reason, SLICE(""),
		           host_slice(&query.host));
	dns_write_answer(out, &query, &answer);
	return answerable;
}

static void serve_datagrams(struct task *task)
{
	struct responder *responder = CONTAINER_OF(task, struct responder, task);
	char query_storage[DNS_QUERY_MAX], answer_storage[DNS_ANSWER_MAX];

	for (int i = 0; i < DATAGRAMS_AT_ONCE; i++) {
		struct buffer query = buffer_fixed(query_storage, sizeof query_storage);
		struct buffer answer = buffer_fixed(answer_storage, sizeof answer_storage);
		struct datagram datagram;

		if (!datagram_receive(responder->fd, &query, sizeof query_storage, &datagram))
			return;
		struct context context = {responder->listener, responder->tenants, datagram.peer.address,
		                          datagram.local};
		if (respond(&context, buffer_slice(&query), &answer))
			datagram_reply(responder->fd, &datagram, buffer_slice(&answer));
	}
}

struct responder *responder_new(const struct listener *listener, const struct tenants *tenants,
                                int fd)
{
	struct responder *responder = NEW(struct responder);

	*responder = (struct responder){
		.listener = listener, .tenants = tenants, .fd = fd, .task.run = serve_datagrams};
	datagram_prepare(fd);
	watch_start(&responder->watch, fd, EV_READ, &responder->task);
	return responder;
}

void responder_free(struct responder *responder)
{
	if (!responder)
		return;
	watch_stop(&responder->watch);
	task_cancel(&responder->task);
	fd_close(&responder->fd);
	free(responder);
}

static bool serve_stream(struct client *client)
{
	struct stream *stream = &client->stream;
	struct reader input = reader_of(buffer_slice(&stream->in));
	struct slice packet = reader_counted(&input, 2);
	char storage[DNS_ANSWER_MAX];
	struct buffer answer = buffer_fixed(storage, sizeof storage);

	if (!stream_has_room(stream))
		return false;
	if (input.failed)
		return client_await_bytes(client);

	struct context context = {client->listener, client->services->tenants, client->source,
	                          socket_own_endpoint(stream->fd).address};
	bool answered = respond(&context, packet, &answer);
	buffer_consume(&stream->in, 2 + packet.length);
	if (answered)
		buffer_add_counted(stream_output(stream), buffer_slice(&answer), 2);
	if (answered && client->counted)
		timer_set(&client->timer, client_timeouts(client)->head);
	else
		client_finish(client, CLOSE_MODE_CLEAN);
	return true;
}

void responder_start_stream(struct client *client)
{
	static const struct stage_kind kind = {.advance = serve_stream};

	client_enter(client, NEW(struct stage), &kind);
}
