/*
 * The control socket, which serves the API to the daemon's own user and to root. Each daemon has
 * one in the control folder of the state folder. A request may bring descriptors.
 */
#pragma once

#include "daemon/keeper/api/api_request.h"

/* Set `services`, and zero the rest. */
struct control {
	struct api_services services;
	char *path;
	char *link; /* NULL until control_publish() */
	struct httpd httpd;
};

MUST_USE bool control_open(struct control *control, const char *state_path, struct error *error);

/* Links control.sock in the state folder to this socket, for clients that want a fixed path. */
MUST_USE bool control_publish(struct control *control, const char *state_path, struct error *error);

void control_close(struct control *control);
