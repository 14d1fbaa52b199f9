/*
 * Counts calls over time, in a fixed number of bars that widen as the period grows. A zeroed
 * timeline is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	TIMELINE_BARS = 96
};

struct timeline_bar {
	uint64_t calls, refused;
};

struct timeline {
	int64_t start, width; /* wall time of the first bar, which is a multiple of the width */
	size_t count;
	struct timeline_bar bars[TIMELINE_BARS];
};

/* Times may come in any order, but must not be before 1970. */
void timeline_add(struct timeline *timeline, int64_t wall, struct timeline_bar bar);
