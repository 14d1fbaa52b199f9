/* Filters read or rewrite a body piece by piece. A chain runs several of them in a fixed order. */
#pragma once

#include "base/buffer.h"
#include "policy/decide/reason.h"

/*
 * The order of a chain. Inspectors and the guard must see what the sandbox sent, and a signature
 * must cover what the origin gets. Scrubbing comes last, so that no filter can undo it.
 */
enum filter_order {
	FILTER_GUARD,
	FILTER_INSPECT,
	FILTER_LEAKS,
	FILTER_SWAP,
	FILTER_SIGN,
	FILTER_SCRUB,
};

/* The first member of each filter's own state, which is on the heap. */
struct filter {
	const struct filter_kind *kind;
	size_t held; /* how many bytes the filter is keeping, if a sandbox can make that number large */

	/* Private. */
	enum filter_order order;
	struct filter *next;
	bool is_paused, is_finished;
	size_t unread;         /* of the data that `feed` was last given */
	struct buffer backlog; /* the input that waits while the filter is paused */
};

/* `feed` and `finish` add their output to `out`. Any result but REASON_NONE ends the call. */
struct filter_kind {
	enum reason (*feed)(struct filter *filter, struct slice data, struct buffer *out);
	enum reason (*finish)(struct filter *filter, struct buffer *out); /* NULL drops what is held */
	void (*free)(struct filter *filter);
};

/*
 * For a `feed` that has done one step of work, about 50 microseconds, and has more to do. `rest` is
 * the end of its data that it has not read, and may be empty. The chain keeps those bytes, and
 * calls `feed` with them after other sandboxes have had their turn. `finish` waits until then. A
 * `finish` may pause too, and its work then goes on in `feed`, with no data.
 */
static inline enum reason filter_pause(struct filter *filter, struct slice rest)
{
	filter->is_paused = true;
	filter->unread = rest.length;
	return REASON_NONE;
}

static inline void filter_free(struct filter *filter)
{
	if (filter)
		filter->kind->free(filter);
}

/* The zero chain is empty. The caller then passes the body on directly, with no copy. */
struct filter_chain {
	struct filter *first;
	bool has_ended; /* it has been given the end of the body */
};

/* The two chains of a call. */
struct body_filters {
	struct filter_chain to_origin, to_client;
};

/* Takes over `filter`, which may be NULL. Filters of the same order run as they were added. */
void filter_chain_add(struct filter_chain *chain, enum filter_order order, struct filter *filter);

/*
 * Runs a piece of the body through a chain that is not empty, and adds the result to `out`. NULL
 * for `data` is the end of the body. Output beyond the limit of `out` gives REASON_TOO_LARGE.
 */
MUST_USE enum reason filter_chain_run(struct filter_chain *chain, const struct slice *data,
                                      struct buffer *out);

/* Whether a filter has work left. Run the chain with an empty piece until none has. */
bool filter_chain_is_paused(const struct filter_chain *chain);

/* The sum of the filters' `held`, and of the input that waits for them. */
size_t filter_chain_held(const struct filter_chain *chain);

void filter_chain_release(struct filter_chain *chain);
