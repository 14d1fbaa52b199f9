#include "policy/inspect/specs/provider.h"

#include "policy/services/service.h"

static void explain_refusal(struct buffer *out, const char *source)
{
	buffer_format(out, " goes round the allowlist; remove it from the request, or use %s%s", source,
	              SERVICE_WRITE_SUFFIX);
}

/* A prompt that asks for no fetch has no acts to record. */
static bool always(struct slice method, struct slice path)
{
	(void)method;
	(void)path;
	return true;
}

/* These entries have no lists, so act_weigh_name() refuses every fetch. */
const struct act_kind act_provider_fetch = {"fetch", "provider fetch", act_weigh_name,
                                            explain_refusal};

const struct inspector_spec provider_spec = {
	.name = "provider",
	.reason = REASON_PROVIDER_FETCH,
	.acts = (const struct act_kind *const[]){&act_provider_fetch, NULL},
	.key = "prompts",
	.place_key = "endpoint",
	.example = "api.example.com/v1/messages",
	.keys = {{.name = "fetch", .type = ENTRY_FETCH_NAME}},
	.methods = "POST",
	.only_checks = true,
	.passes_without_acts = always,
};
