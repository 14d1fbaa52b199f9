/* Runs the `on_ask` command for each new pending request. The keeper never waits for it. */
#pragma once

#include "daemon/io/loop.h"
#include "daemon/keeper/runtime.h"

/* The command's input for one request. To cancel it before the command starts, unlink it. */
struct ask_notification {
	struct link link;
	const char *json;
};

struct ask_hook {
	const struct runtime *runtime;

	struct list waiting; /* of struct ask_notification */
	struct list running;
};

void ask_hook_notify(struct ask_hook *ask_hook, struct ask_notification *notification);

/* Call it after SIGCHLD. */
void ask_hook_reap(struct ask_hook *ask_hook);

/* Ends the commands that still run. */
void ask_hook_release(struct ask_hook *ask_hook);
