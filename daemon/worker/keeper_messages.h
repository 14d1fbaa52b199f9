/* The worker's handlers for the messages that the keeper sends. */
#pragma once

#include "daemon/io/channel.h"

/* Its handlers expect the channel to be the `keeper` member of a `struct worker`. */
extern const struct channel_owner keeper_messages;
