#include "daemon/keeper/audit/retention.h"

#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/keeper/audit/series.h"

#include <inttypes.h>
#include <openssl/evp.h>

enum {
	FILE_SIZE_MIN = 4096,
	FILE_SIZE_MAX = 64 * 1024 * 1024,
	/* Files in use cannot be deleted, so together they get only a sixteenth of either limit. */
	PARTS = 16,
	/* The pause after a sweep is this many times its duration, so that sweeps use little CPU. */
	REST_FACTOR = 10,
};

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	if (value < least)
		return least;
	return value < most ? value : most;
}

static void record(struct retention *retention, const char *action, uint64_t files, uint64_t bytes)
{
	char storage[128];
	struct buffer detail = buffer_fixed(storage, sizeof storage);

	jsonw_open(&detail, NULL, '{');
	jsonw_number(&detail, "files", files);
	jsonw_number(&detail, "bytes", bytes);
	jsonw_close(&detail, '}');
	audit_signer_record(retention->audit_signer, retention->runtime->snapshot->policy,
	                    (struct admin_action){action, .detail = buffer_slice(&detail)});
}

static void set_terms(struct retention *retention)
{
	const struct retention_spec *limits = &retention->limits;
	const struct sweep_result *totals = &retention->totals;
	uint64_t writers =
		retention->audit_signer->series.count ? retention->audit_signer->series.count : 1;
	bool was_full = retention->audit_signer->terms.full;
	struct audit_signer_terms terms = {
		.file_size = clamp(limits->max_size ? limits->max_size / PARTS / writers : UINT64_MAX,
	                       FILE_SIZE_MIN, FILE_SIZE_MAX),
		.file_age =
			limits->keep ? (int64_t)clamp((uint64_t)limits->keep / PARTS, SECOND, DAY) : DAY,
		.full = limits->max_size && !limits->drops_oldest && totals->bytes >= limits->max_size,
	};

	series_apply_terms(retention->audit_signer, &terms);
	if (terms.full && !was_full) {
		notice("the audit log has reached audit.max_size with %" PRIu64 " bytes, so calls are "
		       "refused: move old files out of %s, or raise the limit",
		       totals->bytes, retention->audit_signer->folder);
		record(retention, "full", totals->files, totals->bytes);
	} else if (was_full && !terms.full) {
		notice("the audit log has room again");
	}
}

static bool on_swept(struct channel *channel, struct reader *body, int *fds)
{
	struct retention *retention = CONTAINER_OF(channel, struct retention, sweeper.channel);
	uint64_t files = reader_number(body, 8), bytes = reader_number(body, 8);
	uint64_t dropped_files = reader_number(body, 8), dropped_bytes = reader_number(body, 8);
	struct slice fault = reader_counted(body, 2);

	(void)fds;
	if (!reader_finished(body))
		return false;
	if (fault.length && !retention->failing)
		notice("cannot sweep the audit log: %.*s", SLICE_ARGS(fault));
	retention->failing = fault.length > 0;
	retention->rest_until = loop_now() + REST_FACTOR * (loop_now() - retention->sweep_began);
	retention->sweep_began = 0;
	/* Keep the old totals if the folder could not be read: it has not become empty. */
	if (!retention->stale && (files || !fault.length)) {
		retention->totals.files = files;
		retention->totals.bytes = bytes;
	}
	retention->totals.dropped_files += dropped_files;
	retention->totals.dropped_bytes += dropped_bytes;
	if (dropped_files) {
		record(retention, "drop", dropped_files, dropped_bytes);
		/* No pause follows a sweep that deleted files: it was slow because it had work to do. */
		retention->rest_until = 0;
	}
	set_terms(retention);
	if (retention->is_sweep_wanted)
		task_schedule(&retention->sweep_soon);
	return true;
}

static void on_sweeper_ended(struct channel *channel, bool broken)
{
	struct retention *retention = CONTAINER_OF(channel, struct retention, sweeper.channel);

	(void)broken;
	notice("the sweeper died; the next sweep starts another");
	child_kill(&retention->sweeper);
	retention->sweep_began = 0;
}

static bool start_sweeper(struct retention *retention)
{
	static const struct channel_route route = {FROM_SWEEPER_SWEPT, CHANNEL_BODY_MAX, 0, on_swept};
	static const struct channel_owner owner = {&route, 1, on_sweeper_ended};
	struct error error;

	if (child_ensure(&retention->sweeper, ROLE_SWEEPER, &owner, &error))
		return true;
	if (!retention->failing)
		notice("cannot sweep the audit log: %s", error.text);
	retention->failing = true;
	return false;
}

static void ask_for_sweep(struct retention *retention)
{
	SCOPED(buffer_release) struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};
	uint8_t seed[32];
	size_t length = sizeof seed;

	if (!retention->measures || retention->sweep_began || loop_now() < retention->rest_until ||
	    !start_sweeper(retention) ||
	    !EVP_PKEY_get_raw_private_key(retention->runtime->state->seal_key, seed, &length))
		return;
	buffer_add_number(&body, retention->limits.max_size, 8);
	buffer_add_number(&body, (uint64_t)retention->limits.keep, 8);
	buffer_add_number(&body, retention->limits.drops_oldest, 1);
	buffer_add_counted(&body, slice_make(seed, length), 1);
	buffer_add_counted(&body, slice_of(retention->audit_signer->folder), 2);
	explicit_bzero(seed, sizeof seed);
	channel_send(&retention->sweeper.channel,
	             &(struct packet){.type = TO_SWEEPER_SWEEP, .body = buffer_slice(&body)});
	retention->sweep_began = clock_steady();
	retention->is_sweep_wanted = retention->stale = false;
}

static void on_tick(struct timer *timer)
{
	struct retention *retention = CONTAINER_OF(timer, struct retention, tick);

	set_terms(retention);
	ask_for_sweep(retention);
	timer_set(timer, retention->measures ? SECOND : MINUTE);
}

static void on_file_finished(struct task *task)
{
	struct retention *retention = CONTAINER_OF(task, struct retention, sweep_soon);
	int64_t rest = retention->rest_until - loop_now();

	retention->is_sweep_wanted = true;
	if (rest > 0 && rest < SECOND)
		timer_set(&retention->tick, rest);
	ask_for_sweep(retention);
}

/*
 * Measures the log in the keeper itself. If the sweeper did it, a short-lived daemon would serve
 * calls before it knew that the log is full.
 */
static void measure_now(struct retention *retention)
{
	struct sweep_result result;
	struct error error;

	if (!audit_sweep(retention->audit_signer->folder, &retention->limits, NULL, &result, &error)) {
		notice("%s", error.text);
		return;
	}
	retention->totals.files = result.files;
	retention->totals.bytes = result.bytes;
	retention->stale = true;
}

static bool has_metrics(const struct policy *policy)
{
	for (size_t i = 0; i < policy->listener_count; i++)
		if (policy->listeners[i].kind == LISTENER_METRICS)
			return true;
	return false;
}

void retention_adopt(struct retention *retention)
{
	const struct policy *policy = retention->runtime->snapshot->policy;
	struct retention_spec old = retention->limits, limits = policy->audit;

	if (!retention->open) {
		retention->open = true;
		retention->sweep_soon.run = on_file_finished;
		timer_init(&retention->tick, on_tick);
		retention->audit_signer->on_finished = &retention->sweep_soon;
	}
	retention->limits = limits;
	retention->measures = limits.max_size || limits.keep || has_metrics(policy);
	if (limits.max_size && !limits.drops_oldest &&
	    (old.max_size != limits.max_size || old.drops_oldest || old.keep != limits.keep))
		measure_now(retention);
	on_tick(&retention->tick);
}

void retention_close(struct retention *retention)
{
	if (!retention->open)
		return;
	retention->audit_signer->on_finished = NULL;
	task_cancel(&retention->sweep_soon);
	timer_release(&retention->tick);
	child_finish(&retention->sweeper, SECOND);
}
