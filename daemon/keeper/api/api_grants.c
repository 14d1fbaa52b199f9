#include "base/json/writer.h"
#include "daemon/keeper/api/api_routes.h"

void api_get_grants(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();

	jsonw_open(&out, NULL, '{');
	jsonw_open(&out, "grants", '[');
	LIST_EACH (booked, struct booked, link, &request->keeper->grants.book.all)
		grant_describe(&out, booked);
	jsonw_close(&out, ']');
	jsonw_close(&out, '}');
	api_answer(request, &out);
}

static bool read_bound(struct control_request *request, const char *key, const json_t *value,
                       uint64_t *bound)
{
	if (value && json_integer_value(value) < 1)
		return api_malformed(request, "`%s` needs a whole number above 0", key);
	*bound = (uint64_t)json_integer_value(value);
	return true;
}

static bool read_order(struct control_request *request, struct grant_order *order)
{
	const char *sandbox, *rule, *duration;
	json_t *uses = NULL, *bytes = NULL;

	if (!api_unpack(request, "a grant", "{s:s, s:s, s:s, s?o, s?o}", "sandbox", &sandbox, "rule",
	                &rule, "for", &duration, "uses", &uses, "bytes", &bytes))
		return false;
	order->rule = slice_of(rule);
	return api_read_duration(request, "for", duration, &order->duration) &&
	       read_bound(request, "uses", uses, &order->uses) &&
	       read_bound(request, "bytes", bytes, &order->bytes) &&
	       (order->sandbox = api_find_sandbox(request, slice_of(sandbox)));
}

const struct booked *api_grant(struct control_request *request, const struct grant_order *order)
{
	struct error error;
	const struct booked *booked = grants_add(request->keeper, order, request->user, &error);

	if (!booked)
		control_answer_error(request, 422, "not_granted", error.text);
	return booked;
}

void api_post_grant(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct grant_order order = {0};
	const struct booked *booked =
		api_is_serving(request) && read_order(request, &order) ? api_grant(request, &order) : NULL;

	if (!booked)
		return;
	grants_announce(booked);
	jsonw_open(&out, NULL, '{');
	booked_describe(&out, booked);
	jsonw_text(&out, "sandbox", booked->terms.sandbox);
	api_write_warnings(&out, request->keeper, booked);
	jsonw_close(&out, '}');
	api_answer_synced(request, &out);
}

void api_delete_grant(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct booked *booked = table_get(&request->keeper->grants.book.by_id, request->id);

	if (!booked) {
		control_answer_error(request, 404, "no_grant", "there is no such grant");
		return;
	}
	grant_describe(&out, booked);
	grants_end(booked, request->user, NULL);
	api_answer_synced(request, &out);
}
