/*
 * The control socket: JSON over HTTP/1.1, one request a connection, for the daemon's own user and
 * root. A request may bring descriptors. Each daemon has one in the state's control folder.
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

/* Points control.sock in the state folder at it, for clients that want one fixed path. */
MUST_USE bool control_publish(struct control *control, const char *state_path, struct error *error);

void control_close(struct control *control);
