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
struct bell {
	struct list waiting; /* of struct tiding */
	struct list running;
};

void bell_ring(struct keeper *keeper, struct tiding *tiding);

/* A child has changed state. */
void bell_reap(struct keeper *keeper);

/* Ends the commands that still run. */
void bell_release(struct bell *bell);
