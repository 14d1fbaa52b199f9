#include "daemon/keeper/metrics/metric_rows.h"

#include "policy/sandboxes/dynamic_sandbox.h"

#include <stdio.h>

enum {
	FIRST_NAMED = CENSUS_ROW_OF_OTHERS + 1
};

unsigned legend_count(const struct legend *legend)
{
	return FIRST_NAMED + legend->named;
}

unsigned legend_enter(struct legend *legend, const struct sandbox *sandbox)
{
	struct slice name = sandbox->made ? sandbox->made->charter.from : slice_of(sandbox->name);
	unsigned row = FIRST_NAMED;

	for (; row < legend_count(legend); row++)
		if (slice_equal(slice_of(legend->names[row]), name))
			return row;
	if (row == CENSUS_ROWS)
		return CENSUS_ROW_OF_OTHERS;
	snprintf(legend->names[row], sizeof legend->names[row], "%.*s", SLICE_ARGS(name));
	legend->named++;
	return row;
}

const char *legend_label(const struct legend *legend, unsigned row)
{
	if (row >= FIRST_NAMED)
		return legend->names[row];
	return row == CENSUS_ROW_OF_STRANGERS ? "(unknown)" : "(other)";
}
