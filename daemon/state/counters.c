#include "daemon/state/counters.h"

#include "base/os/file.h"
#include "policy/policy.h"

#include <stdio.h>
#include <sys/mman.h>

#define ALL_COUNTERS_SIZE (POLICY_WORKERS_MAX * sizeof(struct counters))

/* From an answer out of a nearby cache to a model that streams for minutes. */
const int64_t counters_bucket_bounds[] = {
	1000,    5000,    25000,    100000,   250000,   500000,    1000000,
	2500000, 5000000, 10000000, 30000000, 60000000, 300000000,
};

int counters_create(struct error *error)
{
	return file_create_shared("keymoat-censuses", ALL_COUNTERS_SIZE, error);
}

struct counters *counters_map(int fd)
{
	void *all_counters = mmap(NULL, ALL_COUNTERS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return all_counters == MAP_FAILED ? NULL : all_counters;
}

void counters_unmap(struct counters *all_counters)
{
	if (all_counters)
		munmap(all_counters, ALL_COUNTERS_SIZE);
}

static void add(counters_count *count, uint64_t amount)
{
	atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + amount,
	                      memory_order_relaxed);
}

static void add_duration(struct counters *counters, enum audit_kind kind, int64_t microseconds)
{
	size_t bucket = 0;

	while (bucket < COUNT_OF(counters_bucket_bounds) &&
	       microseconds > counters_bucket_bounds[bucket])
		bucket++;
	add(&counters->durations[kind][bucket], 1);
	add(&counters->microseconds[kind], microseconds > 0 ? (uint64_t)microseconds : 0);
}

static struct counters_tokens *tokens_of(struct counters_row *row, struct slice name)
{
	for (size_t i = 0; i < COUNTERS_MODELS && name.length; i++) {
		struct counters_model *model = &row->models[i];
		if (!model->is_named) {
			snprintf(model->name, sizeof model->name, "%.*s", SLICE_ARGS(name));
			model->is_named = true;
		}
		if (slice_equal(name, slice_make(model->name, strnlen(model->name, MODEL_NAME_MAX))))
			return &model->tokens;
	}
	return &row->tokens;
}

void counters_note_call(struct counters *counters, const struct counters_mark *mark,
                        const struct audit_outcome *outcome)
{
	struct counters_row *row = &counters->rows[mark->row % COUNTERS_ROWS];
	bool refused = reason_info(mark->reason)->denies;
	enum reason reason = refused || outcome->reason == REASON_NONE ? mark->reason : outcome->reason;
	unsigned flags = mark->flags | outcome->flags;
	struct counters_tokens *tokens = tokens_of(row, outcome->model);

	add(&row->calls[mark->kind][reason], 1);
	add(&row->sent, outcome->sent);
	add(&row->received, outcome->received);
	add(&tokens->input, outcome->input_tokens);
	add(&tokens->output, outcome->output_tokens);
	for (size_t bit = 0; flags >> bit && bit < COUNTERS_FLAGS; bit++)
		add(&row->flags[bit], flags >> bit & 1);
	if (!refused)
		add_duration(counters, mark->kind, outcome->microseconds);
}
