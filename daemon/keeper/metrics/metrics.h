/*
 * The keeper's side of the metrics. It owns the shared counters, runs the metrics server, and
 * writes a page whenever that server asks for one.
 */
#pragma once

#include "daemon/helpers/child.h"
#include "daemon/keeper/metrics/exposition.h"
#include "daemon/keeper/sandboxes/ports.h"

struct metrics {
	const struct ports *ports;
	struct metric_sources sources; /* this module fills in the counters */

	int fd;
	struct child server;
	struct timer restart_delay; /* runs before a dead server is replaced */
	struct timer answer;        /* runs from a question to its answer */
	int64_t rest_until;         /* no page is written before this time */
};

MUST_USE bool metrics_open(struct metrics *metrics, struct error *error);
void metrics_close(struct metrics *metrics);

/* Sends the open metrics listeners to the metrics server, or ends the server if there are none. */
void metrics_adopt(struct metrics *metrics);

/* Returns the counters' memory file, borrowed, to send to the worker with this number. */
int metrics_share(struct metrics *metrics, unsigned worker);

/*
 * Marks an ended worker as accepting no connections, so that the other workers leave none for it.
 * Its counts stay.
 */
void metrics_forget_worker(struct metrics *metrics, unsigned worker);
