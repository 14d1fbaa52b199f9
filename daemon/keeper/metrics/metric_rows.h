/*
 * Assigns each sandbox a row of the shared counters. A name keeps its row for as long as the daemon
 * runs, so that no counter ever falls. When the rows are used up, further sandboxes share one. A
 * dynamic sandbox is counted under the name of its template.
 */
#pragma once

#include "daemon/state/counters.h"
#include "policy/policy.h"

/* The zero value is ready. */
struct metric_rows {
	char names[COUNTERS_ROWS][POLICY_SANDBOX_NAME_MAX + 1];
	unsigned named;
};

unsigned metric_rows_enter(struct metric_rows *rows, const struct sandbox *sandbox);

/* Returns how many rows are in use, counting from row 0. */
unsigned metric_rows_count(const struct metric_rows *rows);

/* The label needs no escaping. */
const char *metric_rows_label(const struct metric_rows *rows, unsigned row);
