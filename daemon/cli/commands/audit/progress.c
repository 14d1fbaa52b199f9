#include "daemon/cli/commands/audit/progress.h"

#include "base/os/clock.h"

#include <stdio.h>
#include <unistd.h>

enum {
	INTERVAL = 250
};

void progress_show(struct progress *progress, uint64_t done, uint64_t total)
{
	int64_t now = clock_steady();

	if (now < progress->due)
		return;
	if (progress->due && total && isatty(STDERR_FILENO)) {
		/* The carriage return lets a warning overwrite this line. */
		fprintf(stderr, "\033[K%s: %d%%\r", progress->doing,
		        done < total ? (int)(100 * done / total) : 100);
		progress->shown = true;
	}
	progress->due = now + INTERVAL;
}

void progress_clear(struct progress *progress)
{
	if (progress->shown)
		fputs("\033[K", stderr);
	progress->shown = false;
}
