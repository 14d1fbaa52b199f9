#include "daemon/worker/tunnel/tunnel_reply.h"

static void accept_silently(struct client *client)
{
	(void)client;
}

static void refuse_silently(struct client *client, struct call_log *log,
                            const struct call_log_facts *facts, const struct failure *failure)
{
	(void)client;
	call_log_fail(log, facts, failure->reason);
}

const struct tunnel_reply silent_tunnel_reply = {.accept = accept_silently,
                                                 .refuse = refuse_silently};

void tunnel_reply_fail(const struct tunnel_reply *tunnel_reply, struct client *client,
                       struct call_log *log, struct call_log_facts facts, struct failure failure)
{
	facts.kind = AUDIT_TUNNEL;
	tunnel_reply->refuse(client, log, &facts, &failure);
	client_finish(client,
	              tunnel_reply == &silent_tunnel_reply ? CLOSE_MODE_RESET : CLOSE_MODE_CLEAN);
}

void tunnel_reply_refuse(const struct tunnel_reply *tunnel_reply, struct client *client,
                         const struct target *target, const struct rule *rule,
                         struct failure failure)
{
	struct call_log log;

	call_log_init(&log, client_caller(client));
	tunnel_reply_fail(tunnel_reply, client, &log,
	                  (struct call_log_facts){.target = target, .rule = rule}, failure);
}
