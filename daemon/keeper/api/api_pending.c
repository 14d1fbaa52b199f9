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
	LIST_EACH (entry, struct pending_request, in_all, all)
		if (buffer_length(&out) < out.limit / 8 * 7)
			jsonw_raw(&out, NULL, slice_of(entry->json));
	jsonw_close(&out, ']');
	jsonw_close(&out, '}');
	api_answer(request, &out);
}

static struct pending_request *find(struct control_request *request)
{
	struct pending_request *entry = table_get(&request->services->pending->by_id, request->id);

	if (!entry)
		api_fail(request, 404, "not_pending", "nothing with this id is waiting");
	return entry;
}

static void decide(struct control_request *request, struct pending_request *entry, bool approved,
                   const struct active_grant *granted)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	const char *grant_id = granted ? granted->terms.id : NULL;

	jsonw_open(&out, NULL, '{');
	jsonw_text(&out, "id", entry->id);
	jsonw_text(&out, "sandbox", entry->queue->sandbox);
	jsonw_text(&out, "rule", *entry->rule ? entry->rule : NULL);
	jsonw_text(&out, "grant", grant_id);
	/* A held call's rule needs no warning: keymoat wrote it, for exactly that path. */
	if (granted && entry->kind == APPROVAL_REQUEST_REQUEST)
		api_write_warnings(&out, request->services->runtime->snapshot->policy, granted);
	jsonw_close(&out, '}');
	pending_decide(entry, approved, request->user, slice_of(grant_id));
	if (granted)
		grants_announce(granted);
	api_answer_synced(request, &out);
}

static const struct active_grant *grant_rule(struct control_request *request,
                                             const struct pending_request *entry, int64_t duration)
{
	struct grant_request wanted = {.rule = slice_of(entry->rule), .duration = duration};

	if (entry->kind == APPROVAL_REQUEST_OPERATION || !*entry->rule) {
		api_fail(request, 422, "not_granted", "%s, so it can only be approved once",
		         *entry->rule ? "this call is held for its operation, which no rule names"
		                      : "every rule for this call would allow more");
		return NULL;
	}
	wanted.sandbox = api_find_sandbox(request, slice_of(entry->queue->sandbox));
	return wanted.sandbox ? api_grant(request, &wanted) : NULL;
}

void api_post_approval(struct control_request *request)
{
	int64_t duration = DEFAULT_GRANT_DURATION;
	const char *duration_text = NULL;

	if (!api_unpack(request, "an approval", "{s?s}", "for", &duration_text) ||
	    (duration_text && !api_read_duration(request, "for", duration_text, &duration)))
		return;

	struct pending_request *entry = find(request);
	if (!entry)
		return;
	bool grants = duration_text || entry->kind == APPROVAL_REQUEST_REQUEST;
	const struct active_grant *granted = grants ? grant_rule(request, entry, duration) : NULL;
	if (granted || !grants)
		decide(request, entry, true, granted);
}

void api_post_refusal(struct control_request *request)
{
	struct pending_request *entry = api_unpack(request, "empty", "{}") ? find(request) : NULL;

	if (entry)
		decide(request, entry, false, NULL);
}
