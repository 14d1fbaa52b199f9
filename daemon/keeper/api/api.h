/* The routes of the control socket. */
#pragma once

#include "daemon/api/routes.h"
#include "daemon/keeper/api/control.h"

/* Answers the request, now or later. */
void api_route(struct control_request *request, struct slice method, struct slice path);
