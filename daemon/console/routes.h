/* The console's HTTP routes, and the state that they serve. */
#pragma once

#include "daemon/console/follower.h"
#include "daemon/console/gate.h"
#include "daemon/httpd/httpd.h"

struct console {
	struct httpd httpd; /* with `console_routes` as its options */
	struct gate gate;
	struct follower follower;
	const char *control_folder;
};

extern const struct httpd_options console_routes;
