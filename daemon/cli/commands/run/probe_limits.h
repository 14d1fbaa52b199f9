/* The part of `keymoat probe` that checks a sandbox's limits, and what it can write. */
#pragma once

#include "daemon/cli/command.h"
#include "daemon/cli/commands/run/probe_report.h"
#include "policy/sandboxes/resource.h"

/* Reads one value of --limit into `most`, which has an amount for each resource. */
MUST_USE bool probe_limits_read(struct slice value, uint64_t *most, struct error *error);

/* Reports each resource whose amount in `most` is not 0. */
void probe_limits_check(struct probe_report *report, const uint64_t *most);

/* Reports each writable mount. It is open unless it is at or below a path of --writable. */
void probe_limits_check_writable(struct probe_report *report, const struct invocation *invocation);
