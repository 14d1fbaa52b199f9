/* A relay carries a tcp:// or tls:// tunnel: once it is admitted, bytes pass both ways unread. */
#pragma once

#include "daemon/worker/tunnel/tunnel_reply.h"

/* What the client has sent already is the first to go to the origin. The target is copied. */
void relay_start(struct client *client, const struct tunnel_reply *tunnel_reply,
                 const struct target *target);
