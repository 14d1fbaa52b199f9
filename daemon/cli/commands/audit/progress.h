/* A line on standard error that says how far a long job has come. Only a terminal shows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set `doing`, and leave the rest zero. */
struct progress {
	const char *doing;
	int64_t due; /* when to show the line next; a quick job ends before that */
	bool shown;
};

/* This reads the clock, so do not call it for every item. */
void progress_show(struct progress *progress, uint64_t done, uint64_t total);

/* Erases the line. Call this before printing anything else. */
void progress_clear(struct progress *progress);
