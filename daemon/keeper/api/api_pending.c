/* The routes that list, approve and refuse pending requests. */
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/keeper/api/api.h"
#include "daemon/state/project_store.h"

#define DEFAULT_GRANT_DURATION (10 * MINUTE)
/* A run's grants end with its daemon, so this stands for the rest of the run. */
#define REST_OF_RUN (3650 * DAY)

struct approval {
	int64_t duration; /* 0 if none was given */
	int host, always; /* true or false */
};

/* Long bodies must not crowd other calls out of the list, so only the oldest calls keep theirs. */
static void write_request(struct buffer *out, const struct pending_request *entry)
{
	struct slice json = slice_of(entry->json);
	bool has_content = json.length > entry->summary_length + strlen("}");

	if (!has_content || buffer_length(out) < out->limit / 4) {
		jsonw_raw(out, NULL, json);
		return;
	}
	jsonw_raw(out, NULL, slice_head(json, entry->summary_length));
	jsonw_boolean(out, "content_omitted", true);
	jsonw_close(out, '}');
}

void api_get_pending(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	const struct list *all = &request->services->pending->all;
	size_t count = 0;

	LIST_EACH (entry, struct pending_request, in_all, all)
		count += !entry->decider_json;
	jsonw_open(&out, NULL, '{');
	jsonw_number(&out, "count", count);
	jsonw_open(&out, "pending", '[');
	/* If the list is too long for one answer, the oldest requests are still shown. */
	LIST_EACH (entry, struct pending_request, in_all, all)
		if (!entry->decider_json && buffer_length(&out) < out.limit / 8 * 7)
			write_request(&out, entry);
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
	const char *rule = granted ? granted->grant.rules->rules->text : entry->rule;

	jsonw_open(&out, NULL, '{');
	jsonw_text(&out, "id", entry->id);
	jsonw_text(&out, "sandbox", entry->queue->sandbox);
	jsonw_text(&out, "rule", *rule ? rule : NULL);
	jsonw_text(&out, "grant", grant_id);
	/* A held call's own rule needs no warning: keymoat wrote it, for exactly that path. */
	if (granted && (entry->kind == APPROVAL_REQUEST_REQUEST || strcmp(rule, entry->rule) != 0))
		api_write_warnings(&out, request->services->runtime->snapshot->policy, granted);
	jsonw_close(&out, '}');
	pending_decide(entry, approved, request->user, slice_of(grant_id));
	if (granted)
		grants_announce(granted);
	api_answer_synced(request, &out);
}

/* Returns NULL after answering with an error. */
static const char *choose_rule(struct control_request *request, const struct pending_request *entry,
                               const struct approval *approval)
{
	if (approval->host && entry->wider.host_rule)
		return entry->wider.host_rule;
	if (approval->host)
		api_fail(request, 422, "not_granted", "cannot grant the host: %s",
		         entry->wider.why_no_host_rule);
	else if (entry->kind == APPROVAL_REQUEST_OPERATION || !*entry->rule)
		api_fail(request, 422, "not_granted", "%s, so it can only be approved once",
		         *entry->rule ? "this call is held for its operation, which no rule names"
		                      : "every rule for this call would allow more");
	else
		return entry->rule;
	return NULL;
}

/* This comes before the grant, so that the request still waits if the rule cannot be stored. */
static bool keep_rule(const struct api_services *services, const struct pending_request *entry,
                      const struct grant_request *wanted, struct error *error)
{
	const struct project project = {services->runtime->state->path, services->runtime->project};
	const char *rules[] = {wanted->rule.data, NULL};

	if (!project.root)
		return error_set(error, "only a run has a project; add the rule to the configuration");
	if (entry->wider.why_not_kept)
		return error_set(error, "%s", entry->wider.why_not_kept);
	return grants_can_add(services->grants, wanted, error) &&
	       project_store_add(&project, PROJECT_RULES, (struct word_list){rules, 1}, error);
}

static const struct active_grant *grant_rule(struct control_request *request,
                                             const struct pending_request *entry,
                                             const struct approval *approval)
{
	const char *rule = choose_rule(request, entry, approval);
	struct grant_request wanted = {.rule = slice_of(rule), .duration = approval->duration};
	bool is_for_run = request->services->runtime->run && (approval->host || approval->always);
	struct error error;

	if (!rule || !(wanted.sandbox = api_find_sandbox(request, slice_of(entry->queue->sandbox))))
		return NULL;
	if (!wanted.duration)
		wanted.duration = is_for_run ? REST_OF_RUN : DEFAULT_GRANT_DURATION;
	if (!approval->always || keep_rule(request->services, entry, &wanted, &error))
		return api_grant(request, &wanted);
	api_fail(request, 422, "not_granted", "cannot keep the rule: %s", error.text);
	return NULL;
}

static bool read_approval(struct control_request *request, struct approval *approval)
{
	const char *duration = NULL;

	if (!api_unpack(request, "an approval", "{s?s, s?b, s?b}", "for", &duration, "host",
	                &approval->host, "always", &approval->always))
		return false;
	if (duration && approval->always)
		return api_malformed(request, "`always` has no end, so it cannot go with `for`");
	return !duration || api_read_duration(request, "for", duration, &approval->duration);
}

void api_post_approval(struct control_request *request)
{
	struct approval approval = {0};
	struct pending_request *entry = read_approval(request, &approval) ? find(request) : NULL;

	if (!entry)
		return;
	bool grants = approval.duration || approval.host || approval.always ||
	              entry->kind == APPROVAL_REQUEST_REQUEST;
	const struct active_grant *granted = grants ? grant_rule(request, entry, &approval) : NULL;
	if (granted || !grants)
		decide(request, entry, true, granted);
}

void api_post_refusal(struct control_request *request)
{
	struct pending_request *entry = api_unpack(request, "empty", "{}") ? find(request) : NULL;

	if (entry)
		decide(request, entry, false, NULL);
}
