/*
 * Which row of the censuses counts which sandbox. A name keeps its row for as long as the daemon
 * runs, so that no counter ever falls, and when the rows are used up the rest share one. A
 * sandbox made at run time counts under the name of the one that it was made from.
 */
#pragma once

#include "daemon/state/counters.h"
#include "policy/policy.h"

/* The zero legend is ready. */
struct legend {
	char names[CENSUS_ROWS][POLICY_SANDBOX_NAME_MAX + 1];
	unsigned named;
};

unsigned legend_enter(struct legend *legend, const struct sandbox *sandbox);

/* The rows below this are in use. */
unsigned legend_count(const struct legend *legend);

/* It needs no escape. */
const char *legend_label(const struct legend *legend, unsigned row);
