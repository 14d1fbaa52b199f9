/* Something that a body passes through, piece by piece. */
#pragma once

#include "base/buffer.h"
#include "policy/decide/reason.h"

/* The first member of each filter's own state, which is on the heap. */
struct filter {
	const struct filter_kind *kind;
	size_t held; /* the bytes that it keeps for now, where a sandbox can make them many */
};

/* Each adds what may go on to `out`. Any result but REASON_NONE cuts the call. */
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

/* One filter that owns both and runs them in turn. Either may be NULL. */
MUST_USE struct filter *filter_chain(struct filter *first, struct filter *second);
