/* The plan from which run_start() makes a run. */
#pragma once

#include "daemon/cli/commands/run/run_state.h"

/* What a command adds to a run. Each function may be NULL, and they are called in this order. */
struct run_plan {
	const char *const *command; /* followed by NULL */
	bool reads_project;         /* use the trusted .keymoat.yaml, as with --project */
	/* For a tool: the run that uses it, and its three standard descriptors. Otherwise NULL. */
	const struct run *parent;
	const int *standard;
	void *context;

	/* Adds services, rules and default settings: see policy/file/overlay.h. No policy is loaded. */
	bool (*extend_policy)(struct run *run, struct buffer *overlay, struct error *error);
	/* The policy is loaded, and no daemon has started. */
	bool (*check_policy)(struct run *run, struct error *error);
	/* Adds files and variables. The placeholders are known, and `home` exists. */
	bool (*extend_layout)(struct run *run, struct error *error);
	/* The sandbox is ready, and the command is about to start. */
	void (*starting)(struct run *run);
	/* The command ran, and the sandbox and the daemon are gone. */
	void (*ended)(struct run *run);
};

/* The type of run_start(). */
typedef int run_starter(const struct invocation *invocation, const struct run_plan *plan);
