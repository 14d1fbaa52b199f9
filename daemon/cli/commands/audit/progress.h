/* A line on standard error that says how far a long job has come. Only a terminal shows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set `doing`, and leave the rest zero. */
struct progress {
	const char *doing;
	int64_t due; /* a quick job never shows it */
	bool shown;
};

/* It reads the clock, so call it now and then. */
void progress_show(struct progress *progress, uint64_t done, uint64_t total);

/* Takes the line away. Call it before anything else is printed. */
void progress_clear(struct progress *progress);
