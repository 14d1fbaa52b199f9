/* The routes that list, make and revoke grants. */
#include "base/json/writer.h"
#include "daemon/keeper/api/api.h"

void api_get_grants(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();

	jsonw_open(&out, NULL, '{');
	jsonw_open(&out, "grants", '[');
	LIST_EACH (grant, struct active_grant, link, &request->services->grants->table.all)
		grant_describe(&out, grant);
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

static bool read_exceptions(struct control_request *request, const json_t *list,
                            struct buffer *lines)
{
	bool is_valid = !list || json_is_array(list);

	for (size_t i = 0; is_valid && i < json_array_size(list); i++) {
		const char *rule = json_string_value(json_array_get(list, i));
		is_valid = rule && !strchr(rule, '\n');
		if (is_valid)
			buffer_format(lines, "%s\n", rule);
	}
	return is_valid || api_malformed(request, "`except` needs a list of rules");
}

/* `wanted` borrows from `except`. */
static bool read_parameters(struct control_request *request, struct grant_request *wanted,
                            struct buffer *except)
{
	const char *sandbox, *rule, *duration;
	json_t *uses = NULL, *bytes = NULL, *exceptions = NULL;

	if (!api_unpack(request, "a grant", "{s:s, s:s, s:s, s?o, s?o, s?o}", "sandbox", &sandbox,
	                "rule", &rule, "for", &duration, "uses", &uses, "bytes", &bytes, "except",
	                &exceptions) ||
	    !read_exceptions(request, exceptions, except))
		return false;
	wanted->except = buffer_slice(except);
	wanted->rule = slice_of(rule);
	return api_read_duration(request, "for", duration, &wanted->duration) &&
	       read_bound(request, "uses", uses, &wanted->uses) &&
	       read_bound(request, "bytes", bytes, &wanted->bytes) &&
	       (wanted->sandbox = api_find_sandbox(request, slice_of(sandbox)));
}

const struct active_grant *api_grant(struct control_request *request,
                                     const struct grant_request *wanted)
{
	struct error error;
	const struct active_grant *grant =
		grants_add(request->services->grants, wanted, request->user, &error);

	if (!grant)
		api_fail(request, 422, "not_granted", "%s", error.text);
	return grant;
}

void api_post_grant(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	SCOPED(buffer_release) struct buffer except = api_buffer();
	struct grant_request wanted = {0};
	const struct active_grant *grant =
		api_is_serving(request) && read_parameters(request, &wanted, &except)
			? api_grant(request, &wanted)
			: NULL;

	if (!grant)
		return;
	grants_announce(grant);
	jsonw_open(&out, NULL, '{');
	active_grant_describe(&out, grant);
	jsonw_text(&out, "sandbox", grant->terms.sandbox);
	api_write_warnings(&out, request->services->runtime->snapshot->policy, grant);
	jsonw_close(&out, '}');
	api_answer_synced(request, &out);
}

void api_delete_grant(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct active_grant *grant = table_get(&request->services->grants->table.by_id, request->id);

	if (!grant) {
		api_fail(request, 404, "no_grant", "there is no such grant");
		return;
	}
	grant_describe(&out, grant);
	grants_end(grant, request->user, NULL);
	api_answer_synced(request, &out);
}
