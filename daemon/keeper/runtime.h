/*
 * The facts about a running daemon that most of the keeper's components read. It holds no
 * component. The snapshot is replaced at each reload, so components keep no pointer into it.
 */
#pragma once

#include "certs/state.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/ipc/tool_channels.h"

enum keeper_phase {
	KEEPER_STARTING,
	KEEPER_SERVING,
	KEEPER_STOPPING
};

struct runtime {
	const char *config_path; /* NULL if a private daemon has no file */
	char *user;              /* who runs the daemon, as the audit log names users */
	int64_t started;         /* by the wall clock */
	bool is_private;         /* it belongs to one `keymoat run`; see private.h */
	char *run, *project;     /* that run's id and its project's root; NULL until it is attached */
	struct tool_channels tools; /* of that run */
	enum keeper_phase phase;
	struct state *state;
	struct snapshot *snapshot; /* the one in force */
};
