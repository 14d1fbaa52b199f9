/* HTTP's way to ask for a tunnel. */
#pragma once

#include "daemon/worker/accept/client.h"

/*
 * Takes the client on to the entrance, or refuses it. After a challenge for credentials a
 * `persistent` client stays in its present stage, so that it can ask again.
 */
void connect_begin(struct client *client, const struct message *request, bool persistent);

/* Refuses a CONNECT that could not be read. */
void connect_refuse(struct client *client, const struct failure *failure);
