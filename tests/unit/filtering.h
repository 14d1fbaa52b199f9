/* Runs a filter as a call does, and notes how it divided its work. */
#pragma once

#include "broker/filter.h"

struct filtering {
	struct filter_chain chain;
	struct buffer out;
	enum reason reason;
	size_t steps, longest; /* `longest` is the most that one step has added to `out` */
};

/* Takes over `filter`. Release the result with filtering_release(). */
static inline struct filtering filtering_new(struct filter *filter)
{
	struct filtering run = {.out = buffer_growing(SIZE_MAX / 2)};

	filter_chain_add(&run.chain, FILTER_INSPECT, filter);
	return run;
}

static inline void filtering_release(struct filtering *run)
{
	filter_chain_release(&run->chain);
	buffer_release(&run->out);
}

/* NULL for `data` is the end of the body. */
static inline void filtering_step(struct filtering *run, const struct slice *data)
{
	size_t before = buffer_length(&run->out);

	run->reason = filter_chain_run(&run->chain, data, &run->out);
	run->steps++;
	if (buffer_length(&run->out) - before > run->longest)
		run->longest = buffer_length(&run->out) - before;
}

/* Gives the filter `data` and the end of the body, and takes all the steps. */
static inline void filtering_finish(struct filtering *run, struct slice data)
{
	filtering_step(run, &data);
	if (run->reason == REASON_NONE)
		filtering_step(run, NULL);
	while (run->reason == REASON_NONE && filter_chain_is_paused(&run->chain))
		filtering_step(run, &SLICE(""));
}
