#include "daemon/keeper/metrics/metric_rows.h"

#include "policy/sandboxes/dynamic_sandbox.h"

#include <stdio.h>

enum {
	FIRST_NAMED = COUNTERS_ROW_OF_OTHERS + 1
};

unsigned metric_rows_count(const struct metric_rows *rows)
{
	return FIRST_NAMED + rows->named;
}

unsigned metric_rows_enter(struct metric_rows *rows, const struct sandbox *sandbox)
{
	struct slice name = sandbox->dynamic ? sandbox->dynamic->spec.from : slice_of(sandbox->name);
	unsigned row = FIRST_NAMED;

	for (; row < metric_rows_count(rows); row++)
		if (slice_equal(slice_of(rows->names[row]), name))
			return row;
	if (row == COUNTERS_ROWS)
		return COUNTERS_ROW_OF_OTHERS;
	snprintf(rows->names[row], sizeof rows->names[row], "%.*s", SLICE_ARGS(name));
	rows->named++;
	return row;
}

const char *metric_rows_label(const struct metric_rows *rows, unsigned row)
{
	if (row >= FIRST_NAMED)
		return rows->names[row];
	return row == COUNTERS_ROW_OF_UNIDENTIFIED ? "(unknown)" : "(other)";
}
