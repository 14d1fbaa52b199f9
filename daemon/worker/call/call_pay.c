/* What a call costs its sandbox and its grants. */
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/core/quota.h"

static uint64_t size_of_fields(const struct fields *fields)
{
	uint64_t size = 0;

	for (size_t i = 0; i < fields->count; i++)
		size += fields->items[i].name.length + fields->items[i].value.length;
	return size;
}

static uint64_t size_of_head(const struct call *call)
{
	const struct message *request = &call->request;

	return request->method.length + call->target.origin.host.length + request->path.length +
	       request->query.length + size_of_fields(&request->fields);
}

static bool begin_metering(struct call *call, enum meter_kind format, struct failure *failure)
{
	call->metering = metering_new(&call->arena, call->client->tenant, format, &call->request);
	call->secrets.is_metered = true;
	return metering_read_request(call->metering, buffer_slice(&call->kept), failure);
}

bool call_pay_admission(struct call *call, struct failure *failure)
{
	const struct tenant *tenant = call->client->tenant;
	uint64_t taken = call->log.outcome.sent;
	size_t gathered = (size_t)taken;
	struct demand demand = {.meter =
	                            metered_kind_of(&tenant->sandbox->policy->metered, &call->target)};

	if (quota_applies(tenant, LIMIT_SENT)) {
		demand.sent = size_of_head(call) + taken;
		demand.to_send = call->request.body == BODY_SIZED ? call->request.length - taken : 0;
	}
	return admission_pass(&call->admission, &gathered, failure) &&
	       quota_admit(tenant, &demand, failure) &&
	       (!meter_is_format(demand.meter) || begin_metering(call, demand.meter, failure));
}

bool call_pay_body(struct call *call, enum limit limit, struct slice *data, struct failure *failure)
{
	/* What comes before the record is charged with the head, if the call gets that far. */
	if (!call->log.open)
		return true;

	bool is_granted = admission_pass(&call->admission, &data->length, failure);
	return quota_take(call->client->tenant, limit, data, failure) && is_granted;
}

bool call_pay_trailers(struct call *call, const struct fields *trailers, struct failure *failure)
{
	for (size_t i = 0; i < trailers->count; i++) {
		struct field field = trailers->items[i];
		if (!call_pay_body(call, LIMIT_SENT, &field.name, failure) ||
		    !call_pay_body(call, LIMIT_SENT, &field.value, failure))
			return false;
	}
	return true;
}

void call_pay_model(struct call *call, bool is_whole)
{
	enum metering_end end = is_whole ? METERING_WHOLE : METERING_CUT;

	if (call->metering)
		metering_end(STEAL(call->metering),
		             call->request_sent || call->answered ? end : METERING_UNASKED,
		             call->secrets.scanner, &call->log.outcome);
}
