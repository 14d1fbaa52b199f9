/* Supervises a sandboxed command while it runs: its terminal, signals and published ports. */
#pragma once

#include "daemon/sandbox/mounts/remask.h"
#include "daemon/sandbox/run/alert.h"
#include "daemon/sandbox/run/jail.h"

struct session_plan {
	struct view *view;          /* the view that the jail was made from */
	struct remasker *remasker;  /* opened and stopped here, and closed by the caller */
	struct slice environment;   /* "NAME=VALUE", each ended by NUL; a later one wins */
	const char *const *command; /* followed by NULL */
	const int *standard;        /* the command's three standard descriptors, or NULL for ours */
	const struct settings *settings;
	int daemon; /* a borrowed channel; each packet has the host for one alert_raise() */
	struct alert_plan alert;
};

/* Blocks until the sandbox ends. Fails if the command never started, or if remasking failed. */
MUST_USE bool session_run(struct jail *jail, const struct session_plan *plan, struct error *error);
