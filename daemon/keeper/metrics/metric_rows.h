/*
 * Which row of the censuses counts which sandbox. A name keeps its row for as long as the daemon
 * runs, so that no counter ever falls, and when the rows are used up the rest share one. A
 * sandbox made at run time counts under the name of the one that it was made from.
 */
#pragma once

#include "daemon/state/counters.h"
#include "policy/policy.h"

/* The zero legend is ready. */
struct metric_rows {
	char names[COUNTERS_ROWS][POLICY_SANDBOX_NAME_MAX + 1];
	unsigned named;
};

unsigned metric_rows_enter(struct metric_rows *rows, const struct sandbox *sandbox);

/* The rows below this are in use. */
unsigned metric_rows_count(const struct metric_rows *rows);

/* It needs no escape. */
const char *metric_rows_label(const struct metric_rows *rows, unsigned row);
