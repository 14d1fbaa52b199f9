/*
 * The stage that reads HTTP/1 requests from a sandbox, one after another, and writes the
 * answers.
 */
#pragma once

#include "daemon/worker/accept/client.h"

void client_http1_start(struct client *client);
