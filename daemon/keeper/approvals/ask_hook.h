/* Runs the `on_ask` command for each matter that joins `pending`. The keeper never waits for it. */
#pragma once

#include "daemon/io/loop.h"

struct keeper;

/* Part of a matter. To cancel it while it awaits its turn, unlink it. */
struct tiding {
	struct link link;
	const char *json;
};

/* The zero value is ready. */
struct ask_hook {
	struct list waiting; /* of struct tiding */
	struct list running;
};

void ask_hook_ring(struct keeper *keeper, struct tiding *tiding);

/* A child has changed state. */
void ask_hook_reap(struct keeper *keeper);

/* Ends the commands that still run. */
void ask_hook_release(struct ask_hook *ask_hook);
