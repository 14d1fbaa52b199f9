/* Takes what metering needs of a request from the JSON pass that inspects it. */
#pragma once

#include "daemon/inspect/json/json_pass.h"
#include "daemon/inspect/usage/usage.h"

struct usage_listener {
	struct json_listener listener;

	/* Private. */
	struct usage *usage;
	struct buffer path; /* of the value that is being read, as in struct json_find */
	char room[64];
};

/* Borrows `usage`. The listener must not be moved afterwards. */
void usage_listener_init(struct usage_listener *reading, struct usage *usage);
