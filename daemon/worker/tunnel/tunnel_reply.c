#include "daemon/worker/tunnel/tunnel_reply.h"

static void accept_silently(struct client *client)
{
	(void)client;
}

static void refuse_silently(struct entry *entry, const struct entry_facts *facts,
                            const struct failure *failure)
{
	entry_fail(entry, facts, failure->reason);
}

const struct approach silent_approach = {.accept = accept_silently, .refuse = refuse_silently};

void approach_refuse(const struct approach *approach, struct entry *entry,
                     const struct target *target, const struct rule *rule, struct failure failure)
{
	struct entry_facts facts = {.kind = AUDIT_TUNNEL, .target = target, .rule = rule};

	approach->refuse(entry, &facts, &failure);
	client_finish(entry->client, approach == &silent_approach ? FAREWELL_RESET : FAREWELL_CLEAN);
}
