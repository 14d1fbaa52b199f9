/* The daemon's first process, which owns the keys and the configuration and runs the workers. */
#pragma once

#include "certs/leaf.h"
#include "certs/state.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/keeper/api/control.h"
#include "daemon/keeper/approvals/grants.h"
#include "daemon/keeper/approvals/pending.h"
#include "daemon/keeper/audit/audit_signer.h"
#include "daemon/keeper/audit/retention.h"
#include "daemon/keeper/metrics/metrics.h"
#include "daemon/keeper/notify.h"
#include "daemon/keeper/private.h"
#include "daemon/keeper/sandboxes/attachments.h"
#include "daemon/keeper/sandboxes/ports.h"
#include "daemon/keeper/sandboxes/sandbox_manager.h"
#include "daemon/keeper/secrets/refresher.h"
#include "daemon/keeper/workers/slots.h"
#include "daemon/keeper/workers/workers.h"

enum keeper_phase {
	KEEPER_STARTING,
	KEEPER_SERVING,
	KEEPER_STOPPING
};

struct signal_watch {
	struct keeper *keeper;
	struct watch watch;
	struct task task;
};

struct keeper {
	const char *config_path; /* NULL if a private daemon has no file */
	char *user;
	int64_t started; /* wall */
	enum keeper_phase phase;
	int status; /* to exit with */

	struct state *state;
	struct leaf_mint *mint;
	struct snapshot *snapshot;
	struct slots slots;
	struct ports ports;
	struct sandbox_manager sandbox_manager;
	struct list attachments;
	struct grants grants;
	struct pending pending;
	struct refresher refresher;
	struct audit_signer audit_signer;
	struct retention retention;
	struct metrics metrics;
	struct workers workers;
	struct control control;
	struct owner_link owner_link;
	struct notifier notifier;

	struct signal_watch signals[4];
	struct sync_waiter in_force; /* for the workers to have the file, at the start or a reload */
};

/*
 * Serves until SIGTERM or SIGINT, and returns the exit status: 2 for a bad configuration, 1 for
 * any other failure, which it has printed.
 */
int keeper_serve(const char *config_path);

/* The same for private.h. It takes over both, and also stops when `owner` is closed. */
int keeper_serve_private(struct snapshot *gathered, int owner);

/* Rereads the file and the CA, and sends the result to the workers. A failure keeps the policy. */
MUST_USE bool keeper_reload(struct keeper *keeper, const char *user, struct error *error);

/* Ends all that is kept under the name of a sandbox that is about to be removed. */
void keeper_forget_sandbox(struct keeper *keeper, const char *name);

/* Begins to stop, and gives open calls time to finish. A second call cuts them. */
void keeper_stop(struct keeper *keeper, int status);
