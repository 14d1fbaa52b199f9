#include "base/json/writer.h"
#include "daemon/keeper/api/api_routes.h"

#define REQUESTED_RULE_LASTS (10 * MINUTE)

void api_get_pending(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	const struct list *all = &request->keeper->pending.all;

	jsonw_open(&out, NULL, '{');
	jsonw_number(&out, "count", all->count);
	jsonw_open(&out, "pending", '[');
	/* However many wait, the oldest can be seen and decided. */
	LIST_EACH (matter, struct matter, in_all, all)
		if (buffer_length(&out) < out.limit / 8 * 7)
			jsonw_raw(&out, NULL, slice_of(matter->json));
	jsonw_close(&out, ']');
	jsonw_close(&out, '}');
	api_answer(request, &out);
}

static struct matter *find(struct control_request *request)
{
	struct matter *matter = table_get(&request->keeper->pending.by_id, request->id);

	if (!matter)
		control_answer_error(request, 404, "not_pending", "nothing with this id is waiting");
	return matter;
}

static void decide(struct control_request *request, struct matter *matter, bool approved,
                   const struct booked *booked)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	const char *grant = booked ? booked->terms.id : NULL;

	jsonw_open(&out, NULL, '{');
	jsonw_text(&out, "id", matter->id);
	jsonw_text(&out, "sandbox", matter->docket->sandbox);
	jsonw_text(&out, "rule", *matter->rule ? matter->rule : NULL);
	jsonw_text(&out, "grant", grant);
	/* keymoat writes the rule for a held call itself, and means exactly that path. */
	if (booked && matter->kind == INQUIRY_REQUEST)
		api_write_warnings(&out, request->keeper, booked);
	jsonw_close(&out, '}');
	pending_decide(matter, approved, request->user, slice_of(grant));
	if (booked)
		grants_announce(booked);
	api_answer_synced(request, &out);
}

static const struct booked *grant_rule(struct control_request *request, const struct matter *matter,
                                       int64_t duration)
{
	struct grant_order order = {.rule = slice_of(matter->rule), .duration = duration};

	if (matter->kind == INQUIRY_OPERATION || !*matter->rule) {
		api_fail(request, 422, "not_granted", "%s, so it can only be approved once",
		         *matter->rule ? "this call is held for its operation, which no rule names"
		                       : "every rule for this call would allow more");
		return NULL;
	}
	order.sandbox = api_find_sandbox(request, slice_of(matter->docket->sandbox));
	return order.sandbox ? api_grant(request, &order) : NULL;
}

void api_post_approval(struct control_request *request)
{
	int64_t duration = REQUESTED_RULE_LASTS;
	const char *lasting = NULL;

	if (!api_unpack(request, "an approval", "{s?s}", "for", &lasting) ||
	    (lasting && !api_read_duration(request, "for", lasting, &duration)))
		return;

	struct matter *matter = find(request);
	if (!matter)
		return;
	bool grants = lasting || matter->kind == INQUIRY_REQUEST;
	const struct booked *booked = grants ? grant_rule(request, matter, duration) : NULL;
	if (booked || !grants)
		decide(request, matter, true, booked);
}

void api_post_refusal(struct control_request *request)
{
	struct matter *matter = api_unpack(request, "empty", "{}") ? find(request) : NULL;

	if (matter)
		decide(request, matter, false, NULL);
}
