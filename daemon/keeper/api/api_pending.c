/* The routes that list, approve and refuse pending requests. */
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/keeper/api/api.h"

#define DEFAULT_GRANT_DURATION (10 * MINUTE)

void api_get_pending(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	const struct list *all = &request->services->pending->all;

	jsonw_open(&out, NULL, '{');
	jsonw_number(&out, "count", all->count);
	jsonw_open(&out, "pending", '[');
	/* If the list is too long for one answer, the oldest requests are still shown. */
	LIST_EACH (pending_request, struct pending_request, in_all, all)
		if (buffer_length(&out) < out.limit / 8 * 7)
			jsonw_raw(&out, NULL, slice_of(pending_request->json));
	jsonw_close(&out, ']');
	jsonw_close(&out, '}');
	api_answer(request, &out);
}

static struct pending_request *find(struct control_request *request)
{
	struct pending_request *pending_request =
		table_get(&request->services->pending->by_id, request->id);

	if (!pending_request)
		api_answer_error(request, 404, "not_pending", "nothing with this id is waiting");
	return pending_request;
}

static void decide(struct control_request *request, struct pending_request *pending_request,
                   bool approved, const struct active_grant *active_grant)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	const char *grant = active_grant ? active_grant->terms.id : NULL;

	jsonw_open(&out, NULL, '{');
	jsonw_text(&out, "id", pending_request->id);
	jsonw_text(&out, "sandbox", pending_request->queue->sandbox);
	jsonw_text(&out, "rule", *pending_request->rule ? pending_request->rule : NULL);
	jsonw_text(&out, "grant", grant);
	/* A held call's rule needs no warning: keymoat wrote it, for exactly that path. */
	if (active_grant && pending_request->kind == APPROVAL_REQUEST_REQUEST)
		api_write_warnings(&out, request->services->runtime->snapshot->policy, active_grant);
	jsonw_close(&out, '}');
	pending_decide(pending_request, approved, request->user, slice_of(grant));
	if (active_grant)
		grants_announce(active_grant);
	api_answer_synced(request, &out);
}

static const struct active_grant *grant_rule(struct control_request *request,
                                             const struct pending_request *pending_request,
                                             int64_t duration)
{
	struct grant_request wanted = {.rule = slice_of(pending_request->rule), .duration = duration};

	if (pending_request->kind == APPROVAL_REQUEST_OPERATION || !*pending_request->rule) {
		api_fail(request, 422, "not_granted", "%s, so it can only be approved once",
		         *pending_request->rule ? "this call is held for its operation, which no rule names"
		                                : "every rule for this call would allow more");
		return NULL;
	}
	wanted.sandbox = api_find_sandbox(request, slice_of(pending_request->queue->sandbox));
	return wanted.sandbox ? api_grant(request, &wanted) : NULL;
}

void api_post_approval(struct control_request *request)
{
	int64_t duration = DEFAULT_GRANT_DURATION;
	const char *duration_text = NULL;

	if (!api_unpack(request, "an approval", "{s?s}", "for", &duration_text) ||
	    (duration_text && !api_read_duration(request, "for", duration_text, &duration)))
		return;

	struct pending_request *pending_request = find(request);
	if (!pending_request)
		return;
	bool grants = duration_text || pending_request->kind == APPROVAL_REQUEST_REQUEST;
	const struct active_grant *active_grant =
		grants ? grant_rule(request, pending_request, duration) : NULL;
	if (active_grant || !grants)
		decide(request, pending_request, true, active_grant);
}

void api_post_refusal(struct control_request *request)
{
	struct pending_request *pending_request =
		api_unpack(request, "empty", "{}") ? find(request) : NULL;

	if (pending_request)
		decide(request, pending_request, false, NULL);
}
