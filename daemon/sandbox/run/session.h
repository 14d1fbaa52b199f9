/* Attends to a command for as long as it runs: its terminal, its signals, its published ports. */
#pragma once

#include "daemon/sandbox/mounts/remask.h"
#include "daemon/sandbox/run/jail.h"

struct session_plan {
	struct view *view;          /* that the jail was made from */
	struct remasker *remasker;  /* opened and stopped here, and closed by the caller */
	struct slice environment;   /* "NAME=VALUE", each ended by NUL; a later one wins */
	const char *const *command; /* followed by NULL */
	const uint16_t *ports;
	size_t port_count;
	int daemon; /* borrowed; becomes readable when the daemon has ended */
};

/* Returns once the sandbox has ended. False if the command was never started. */
MUST_USE bool session_run(struct jail *jail, const struct session_plan *plan, struct error *error);
