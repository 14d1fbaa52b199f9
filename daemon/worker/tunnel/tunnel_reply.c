#include "daemon/worker/tunnel/tunnel_reply.h"

static void accept_silently(struct client *client)
{
	(void)client;
}

static void refuse_silently(struct call_log *log, const struct call_log_facts *facts,
                            const struct failure *failure)
{
	call_log_fail(log, facts, failure->reason);
}

const struct tunnel_reply silent_tunnel_reply = {.accept = accept_silently,
                                                 .refuse = refuse_silently};

void tunnel_reply_refuse(const struct tunnel_reply *tunnel_reply, struct call_log *log,
                         const struct target *target, const struct rule *rule,
                         struct failure failure)
{
	struct call_log_facts facts = {.kind = AUDIT_TUNNEL, .target = target, .rule = rule};

	tunnel_reply->refuse(log, &facts, &failure);
	client_finish(log->client,
	              tunnel_reply == &silent_tunnel_reply ? CLOSE_MODE_RESET : CLOSE_MODE_CLEAN);
}
