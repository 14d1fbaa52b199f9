/*
 * Enforces the limits of one sandbox on memory, processes, CPU, time and the size of /tmp. A
 * process may have several limiters at once. Call the functions in the order listed. They all
 * block, and without limits they do nothing.
 */
#pragma once

#include "daemon/sandbox/limits/usage.h"
#include "daemon/sandbox/limits/watchdog.h"
#include "daemon/sandbox/mounts/layout.h"

/* In the sandbox, this file holds the time limit in milliseconds, if there is one. */
#define LIMITER_TIMEOUT_FILE "/.keymoat/timeout"

/* The zero value has no limits. */
struct limiter {
	struct {
		const struct setting *setting;
		uint64_t amount; /* 0 unless the limit is in force */
	} limits[RESOURCE_COUNT];
	struct cgroup cgroup; /* for jail_open() */
	struct watchdog watchdog;

	/* limiter_finish() sets these. */
	enum resource exceeded; /* RESOURCE_COUNT if no limit ended the sandbox */
	struct usage usage;
};

/*
 * Makes the cgroup, and shows it in the layout, which must have its --ro and --rw paths. A limit
 * that cannot be enforced is an error, unless it is only a default: that is dropped with a notice.
 * `settings` must outlast the limiter. Close the limiter even after a failure.
 */
MUST_USE bool limiter_open(struct limiter *limiter, const struct settings *settings,
                           struct layout *layout, struct error *error);

bool limiter_has_limits(const struct limiter *limiter);

/* Starts the clock. Call it just before the command starts, with the jail's `pid` and `init`. */
MUST_USE bool limiter_start(struct limiter *limiter, pid_t bubblewrap, int init,
                            struct error *error);

/*
 * Call it after jail_close(), with that status. Removes the cgroup, tells the user of any limit
 * that was reached, and returns the status for `run`. A second call only returns `status`.
 */
int limiter_finish(struct limiter *limiter, int status);

/* Writes the JSON object for the record of the sandbox's end. */
void limiter_describe(const struct limiter *limiter, int status, struct buffer *out);

/* Finishes the limiter if that was not done, and frees it. */
void limiter_close(struct limiter *limiter);
