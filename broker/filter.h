/* Filters read or rewrite a body piece by piece. A chain runs several of them in a fixed order. */
#pragma once

#include "base/buffer.h"
#include "policy/decide/reason.h"

/*
 * The order of a chain. Inspectors and the guard must see what the sandbox sent, and a signature
 * must cover what the origin gets. Scrubbing comes last, so that no filter can undo it.
 */
enum filter_order {
	FILTER_INSPECT,
	FILTER_GUARD,
	FILTER_SWAP,
	FILTER_SIGN,
	FILTER_SCRUB,
};

/* The first member of each filter's own state, which is on the heap. */
struct filter {
	const struct filter_kind *kind;
	size_t held; /* how many bytes the filter is keeping, if a sandbox can make that number large */
	enum filter_order order; /* the chain sets this and `next` */
	struct filter *next;
};

/* `feed` and `finish` add their output to `out`. Any result but REASON_NONE ends the call. */
struct filter_kind {
	enum reason (*feed)(struct filter *filter, struct slice data, struct buffer *out);
	enum reason (*finish)(struct filter *filter, struct buffer *out); /* NULL drops what is held */
	void (*free)(struct filter *filter);
};

static inline void filter_free(struct filter *filter)
{
	if (filter)
		filter->kind->free(filter);
}

/* The zero chain is empty. The caller then passes the body on directly, with no copy. */
struct filter_chain {
	struct filter *first;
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

/* The sum of the filters' `held`. */
size_t filter_chain_held(const struct filter_chain *chain);

void filter_chain_release(struct filter_chain *chain);
