#include "daemon/cli/commands/policy/explain_leaks.h"

#include "daemon/inspect/leak/leak_body.h"
#include "daemon/inspect/leak/leak_head.h"
#include "daemon/wire/http/content.h"
#include "policy/inspect/providers.h"
#include "policy/sandboxes/leak_policy.h"

struct explained_leaks {
	struct leaks leaks;
	const struct sandbox *sandbox;
};

static bool is_exempt(const struct leaks *leaks, struct slice name)
{
	return sandbox_exempts(((const struct explained_leaks *)leaks)->sandbox, name);
}

static void search_body(struct leaks *leaks, struct message request, struct slice body)
{
	SCOPED(leak_body_release) struct leak_body reader = {0};
	enum leak_step step = LEAK_HAS_MORE;

	request.websocket = false; /* the body is a message, without frames */
	leak_body_init(&reader, leaks, &request);
	while (step == LEAK_HAS_MORE || step == LEAK_MESSAGE_ENDS)
		step = leak_body_step(&reader, &body);
	leak_body_end(&reader);
}

struct slice explain_leaks(const struct sandbox *sandbox, const struct target *target,
                           const struct message *request, struct slice body, struct arena *arena,
                           struct verdict *verdict, const char **cause)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(SIZE_MAX / 2);
	struct explained_leaks found = {{arena, .is_exempt = is_exempt}, sandbox};
	bool is_prompt = (request->websocket || content_type_of(request) == CONTENT_JSON) &&
	                 providers_is_model(sandbox, target);

	if (sandbox_leaks(sandbox) == LEAKS_OFF || verdict->is_internal)
		return SLICE("");
	leak_head_search(&found.leaks, sandbox, target, request);

	bool is_in_head = found.leaks.count > 0;
	search_body(&found.leaks, *request, body);
	if (found.leaks.count == 0)
		return SLICE("");
	if (sandbox_leaks(sandbox) == LEAKS_REFUSE && (is_in_head || !is_prompt) &&
	    (verdict_allows(verdict) || verdict->asks)) {
		*verdict = (struct verdict){.reason = REASON_SECRET_LEAK, .rule = verdict->rule};
		*cause = leaks_describe(&found.leaks);
	}
	leaks_write(&found.leaks, NULL, is_prompt, &detail);
	return arena_copy(arena, buffer_slice(&detail));
}
