/* What a worker does with each message from the keeper. */
#pragma once

#include "daemon/io/channel.h"

/* For the channel in `struct worker`. */
extern const struct channel_owner keeper_messages;
