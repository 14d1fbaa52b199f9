/* The keeper's side of the metrics: it holds the censuses, and answers the herald's one question.
 */
#pragma once

#include "daemon/keeper/metrics/exposition.h"
#include "daemon/keeper/sandboxes/ports.h"
#include "daemon/keeper/workers/child.h"

struct metrics {
	const struct ports *ports;
	struct metric_sources sources; /* this module fills in the counters */

	int fd;
	struct counters *all_counters;
	struct child metrics_server;
	struct timer restart_delay; /* before a dead herald is replaced */
	struct timer answer;        /* runs from a question to its answer */
	int64_t rest_until;         /* no answer is made before this */
};

MUST_USE bool metrics_open(struct metrics *metrics, struct error *error);
void metrics_close(struct metrics *metrics);

/* Gives the herald the metrics listeners that the keeper now has open, or ends it for none. */
void metrics_adopt(struct metrics *metrics);

/* The memory file to send to the worker with this number. Borrowed. */
int metrics_share(struct metrics *metrics, unsigned worker);

/* For one that has ended, so that the others leave it no connections. Its counts stay. */
void metrics_forget_worker(struct metrics *metrics, unsigned worker);
