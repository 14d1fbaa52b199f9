#include "daemon/console/follower.h"

#include "base/json/writer.h"
#include "base/os/clock.h"

enum {
	CALLS_PER_TURN = 4096,
	ROWS_SHOWN = 100,
	PAUSE = 250,
};

static void take(struct follower *follower, const struct audit_entry *call)
{
	if (!audit_filter_passes(&follower->filter, call))
		return;
	if (call->wall < follower->since) {
		aggregator_remember(follower->aggregator, call);
		return;
	}
	aggregator_add(follower->aggregator, call);
	latest_add(&follower->latest, call);
}

static enum audit_step read_some(struct follower *follower)
{
	const struct audit_entry *call;

	if (!follower->is_behind && !audit_reader_refresh(follower->reader, &follower->trouble))
		return AUDIT_STEP_FAILED;
	for (int i = 0; i < CALLS_PER_TURN; i++) {
		enum audit_step step = audit_reader_next(follower->reader, &call, &follower->trouble);
		if (step != AUDIT_STEP_CALL)
			return step;
		take(follower, call);
	}
	return AUDIT_STEP_CALL;
}

/* `trouble` is never cleared: a failure may have lost calls, so the page keeps showing it. */
static void advance(struct task *task)
{
	struct follower *follower = CONTAINER_OF(task, struct follower, reading);

	follower->is_behind = read_some(follower) == AUDIT_STEP_CALL;
	if (follower->is_behind)
		task_schedule(task);
	else
		timer_set(&follower->pause, PAUSE);
}

static void on_pause_over(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct follower, pause)->reading);
}

void follower_start(struct follower *follower, const char *folder,
                    const struct audit_filter *filter, const struct policy *catalogue)
{
	*follower = (struct follower){
		.filter = *filter,
		.since = filter->since,
		.reader = audit_reader_new(
			folder, (struct audit_reader_options){.follow = true,
	                                              .since = aggregator_look_back(filter->since)}),
		.aggregator = aggregator_new(filter->since),
		.latest.catalogue = catalogue,
		.reading.run = advance,
	};
	follower->filter.since = 0;
	timer_init(&follower->pause, on_pause_over);
	task_schedule(&follower->reading);
}

void follower_stop(struct follower *follower)
{
	task_cancel(&follower->reading);
	timer_release(&follower->pause);
	latest_release(&follower->latest);
	aggregator_free(follower->aggregator);
	audit_reader_free(follower->reader);
}

void follower_write(struct buffer *out, const struct follower *follower, uint64_t after)
{
	jsonw_number(out, "since", (uint64_t)follower->since);
	jsonw_number(out, "count", follower->latest.count);
	if (follower->trouble.text[0])
		jsonw_text(out, "trouble", follower->trouble.text);
	if (follower->is_behind) {
		struct audit_progress bytes = audit_reader_progress(follower->reader);

		jsonw_number(out, "percent", bytes.done / (bytes.total / 100 + 1));
	}
	if (after == 0 || after < follower->latest.count) {
		SCOPED(buffer_release) struct buffer report = buffer_growing(SIZE_MAX / 2);

		aggregator_write_json(&report, follower->aggregator, ROWS_SHOWN);
		jsonw_raw(out, "report", slice_head(buffer_slice(&report), buffer_length(&report) - 1));
	}
	jsonw_open(out, "calls", '[');
	latest_write(out, &follower->latest, after);
	jsonw_close(out, ']');
}
