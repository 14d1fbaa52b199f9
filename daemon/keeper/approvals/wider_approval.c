#include "daemon/keeper/approvals/wider_approval.h"

#include "base/memory.h"
#include "policy/decide/decide.h"

#include <stdlib.h>

#define HELD_FOR_OPERATION "this call is held for its operation, which no rule names"

static bool asks_about_method(const struct rule *ask, const void *context)
{
	const struct rule *wanted = context;

	return rule_covers_scheme_and_port(ask, wanted->scheme, wanted->port) &&
	       (rule_covers_method(ask, wanted->methods[0], true) ||
	        rule_covers_method(ask, wanted->methods[1], true));
}

/* Returns an `ask` rule that a grant of the whole host would override, or NULL. */
static const struct rule *find_overridden(const struct sandbox *sandbox,
                                          const struct target *target)
{
	const struct slice methods[] = {target->method, target->override};
	const struct rule wanted = {
		.methods = methods,
		.method_count = COUNT_OF(methods),
		.scheme = target->origin.scheme,
		.port = target->origin.port,
		.host = host_slice(&target->origin.host),
		.is_address = host_is_address(&target->origin.host),
	};
	const struct rule *found = NULL;

	for (size_t i = 0; !found && i < sandbox->ask.count; i++)
		found = rule_set_find_covering(sandbox->ask.sets[i], &wanted, asks_about_method);
	return found;
}

static struct wider_approval wider_approval_of_call(const struct sandbox *sandbox,
                                                    const struct target *target)
{
	SCOPED(buffer_release) struct buffer rule = buffer_growing(APPROVAL_REQUEST_MAX);
	const struct rule *holding = policy_decide(sandbox, target).rule;
	/* The operator may override the rule that holds this call, but not one that is not shown. */
	const struct rule *other = holding ? NULL : find_overridden(sandbox, target);
	struct wider_approval wider = {0};

	target_format_host_rule(&rule, target);
	if (other)
		wider.why_no_host_rule = memory_format(
			"the whole host includes calls that the rule at %s asks about", other->source);
	else if (buffer_length(&rule) == 0)
		wider.why_no_host_rule = slice_duplicate(SLICE("no rule can name this call's method"));
	else
		wider.host_rule = slice_duplicate(buffer_slice(&rule));
	if (holding)
		wider.why_not_kept = memory_format(
			"the rule at %s asks about this call, and comes before a kept rule", holding->source);
	return wider;
}

struct wider_approval wider_approval_of(const struct sandbox *sandbox,
                                        const struct approval_request *request)
{
	if (request->kind == APPROVAL_REQUEST_CALL)
		return wider_approval_of_call(sandbox, &request->target);
	if (request->kind == APPROVAL_REQUEST_REQUEST)
		return (struct wider_approval){
			.why_no_host_rule = slice_duplicate(SLICE("this is a request for a rule, not a call"))};
	return (struct wider_approval){.why_no_host_rule = slice_duplicate(SLICE(HELD_FOR_OPERATION)),
	                               .why_not_kept = slice_duplicate(SLICE(HELD_FOR_OPERATION))};
}

void wider_approval_release(struct wider_approval *wider)
{
	free(wider->host_rule);
	free(wider->why_no_host_rule);
	free(wider->why_not_kept);
}
