/* All that a worker may ask of the keeper. A worker that sends anything else is killed. */
#pragma once

#include "daemon/io/channel.h"

/* For the channel in `struct worker_process`. */
extern const struct channel_owner monitor_of_workers;
