/* Writes the daemon's state and counters in Prometheus's text format, version 0.0.4. */
#pragma once

#include "daemon/keeper/audit/retention.h"
#include "daemon/keeper/secrets/refresher.h"
#include "daemon/keeper/workers/slots.h"

/* All that the metrics report on. */
struct metric_sources {
	const struct runtime *runtime;
	const struct audit_signer *audit_signer;
	const struct refresher *refresher;
	const struct retention *retention;
	const struct slots *slots;
	const struct workers *workers;
	struct counters *all_counters;
	size_t counters_used; /* one more than the highest number that a worker has had */
};

void exposition_write(struct buffer *out, const struct metric_sources *sources);

/* Returns why the daemon is not ready to serve sandboxes, or NULL if it is ready. */
const char *exposition_why_unready(const struct metric_sources *sources);
