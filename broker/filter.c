#include "broker/filter.h"

void filter_chain_add(struct filter_chain *chain, enum filter_order order, struct filter *filter)
{
	struct filter **place = &chain->first;

	if (!filter)
		return;
	while (*place && (*place)->order <= order)
		place = &(*place)->next;
	filter->order = order;
	filter->next = *place;
	*place = filter;
}

static enum reason run_filter(struct filter *filter, const struct slice *data, bool is_end,
                              struct buffer *out)
{
	enum reason reason = data ? filter->kind->feed(filter, *data, out) : REASON_NONE;

	if (reason == REASON_NONE && is_end && filter->kind->finish)
		reason = filter->kind->finish(filter, out);
	return reason == REASON_NONE && out->overflowed ? REASON_TOO_LARGE : reason;
}

enum reason filter_chain_run(struct filter_chain *chain, const struct slice *data,
                             struct buffer *out)
{
	SCOPED(buffer_release) struct buffer input = {0};
	struct filter *filter = chain->first;
	bool is_end = !data;
	struct slice piece;

	for (; filter->next; filter = filter->next) {
		struct buffer output = {.limit = out->limit, .sensitive = input.sensitive};
		enum reason reason = run_filter(filter, data, is_end, &output);

		buffer_release(&input);
		input = output;
		if (reason != REASON_NONE)
			return reason;
		piece = buffer_slice(&input);
		data = piece.length ? &piece : NULL;
	}
	out->sensitive |= input.sensitive;
	return run_filter(filter, data, is_end, out);
}

size_t filter_chain_held(const struct filter_chain *chain)
{
	size_t held = 0;

	for (const struct filter *filter = chain->first; filter; filter = filter->next)
		held += filter->held;
	return held;
}

void filter_chain_release(struct filter_chain *chain)
{
	while (chain->first) {
		struct filter *filter = chain->first;
		chain->first = filter->next;
		filter_free(filter);
	}
}
