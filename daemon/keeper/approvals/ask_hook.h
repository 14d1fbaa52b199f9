/* Runs the `on_ask` command for each matter that joins `pending`. The keeper never waits for it. */
#pragma once

#include "daemon/io/loop.h"
#include "daemon/keeper/runtime.h"

/* Part of a matter. To cancel it while it awaits its turn, unlink it. */
struct ask_notification {
	struct link link;
	const char *json;
};

struct ask_hook {
	const struct runtime *runtime;

	struct list waiting; /* of struct tiding */
	struct list running;
};

void ask_hook_notify(struct ask_hook *ask_hook, struct ask_notification *notification);

/* A child has changed state. */
void ask_hook_reap(struct ask_hook *ask_hook);

/* Ends the commands that still run. */
void ask_hook_release(struct ask_hook *ask_hook);
