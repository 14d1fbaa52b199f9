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
	chain->has_ended = false;
}

static enum reason feed_filter(struct filter *filter, struct slice data, struct buffer *out)
{
	struct buffer *backlog = &filter->backlog;
	bool resumes = filter->is_paused;

	if (resumes) {
		buffer_add(backlog, data);
		data = buffer_length(backlog) ? buffer_slice(backlog) : SLICE("");
	} else if (data.length == 0) {
		return REASON_NONE;
	}
	filter->is_paused = false;

	enum reason reason = filter->kind->feed(filter, data, out);
	if (!filter->is_paused) {
		buffer_release(backlog);
	} else if (resumes) {
		buffer_consume(backlog, data.length - filter->unread);
	} else {
		/* The owner adds no more while the chain is paused, which bounds this. */
		*backlog = (struct buffer){.limit = SIZE_MAX / 2, .sensitive = true};
		buffer_add(backlog, slice_skip(data, data.length - filter->unread));
	}
	return reason;
}

/* `*is_end` says that no more input will come, and is cleared if more output may. */
static enum reason run_filter(struct filter *filter, struct slice data, bool *is_end,
                              struct buffer *out)
{
	enum reason reason = feed_filter(filter, data, out);

	*is_end &= !filter->is_paused;
	if (reason == REASON_NONE && *is_end && filter->kind->finish && !filter->is_finished) {
		filter->is_finished = true;
		reason = filter->kind->finish(filter, out);
		*is_end = !filter->is_paused;
	}
	return reason == REASON_NONE && out->overflowed ? REASON_TOO_LARGE : reason;
}

enum reason filter_chain_run(struct filter_chain *chain, const struct slice *data,
                             struct buffer *out)
{
	SCOPED(buffer_release) struct buffer input = {0};
	struct filter *filter = chain->first;
	struct slice piece = data ? *data : SLICE("");
	bool is_end = chain->has_ended |= !data;

	for (; filter->next; filter = filter->next) {
		struct buffer output = {.limit = out->limit, .sensitive = input.sensitive};
		enum reason reason = run_filter(filter, piece, &is_end, &output);

		buffer_release(&input);
		input = output;
		if (reason != REASON_NONE)
			return reason;
		piece = buffer_slice(&input);
	}
	out->sensitive |= input.sensitive;
	return run_filter(filter, piece, &is_end, out);
}

bool filter_chain_is_paused(const struct filter_chain *chain)
{
	for (const struct filter *filter = chain->first; filter; filter = filter->next)
		if (filter->is_paused)
			return true;
	return false;
}

size_t filter_chain_held(const struct filter_chain *chain)
{
	size_t held = 0;

	for (const struct filter *filter = chain->first; filter; filter = filter->next)
		held += filter->held + buffer_length(&filter->backlog);
	return held;
}

void filter_chain_release(struct filter_chain *chain)
{
	while (chain->first) {
		struct filter *filter = chain->first;
		chain->first = filter->next;
		buffer_release(&filter->backlog);
		filter_free(filter);
	}
}
