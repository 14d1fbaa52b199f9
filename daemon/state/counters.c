#include "daemon/state/counters.h"

#include "base/os/file.h"
#include "policy/policy.h"

#include <stdio.h>
#include <sys/mman.h>

#define CENSUSES_SIZE (POLICY_WORKERS_MAX * sizeof(struct census))

/* From an answer out of a nearby cache to a model that streams for minutes. */
const int64_t census_bucket_bounds[] = {
	1000,    5000,    25000,    100000,   250000,   500000,    1000000,
	2500000, 5000000, 10000000, 30000000, 60000000, 300000000,
};

int censuses_create(struct error *error)
{
	return file_create_shared("keymoat-censuses", CENSUSES_SIZE, error);
}

struct census *censuses_map(int fd)
{
	void *censuses = mmap(NULL, CENSUSES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return censuses == MAP_FAILED ? NULL : censuses;
}

void censuses_unmap(struct census *censuses)
{
	if (censuses)
		munmap(censuses, CENSUSES_SIZE);
}

static void add(census_count *count, uint64_t amount)
{
	atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + amount,
	                      memory_order_relaxed);
}

static void add_duration(struct census *census, enum audit_kind kind, int64_t microseconds)
{
	size_t bucket = 0;

	while (bucket < COUNT_OF(census_bucket_bounds) && microseconds > census_bucket_bounds[bucket])
		bucket++;
	add(&census->durations[kind][bucket], 1);
	add(&census->microseconds[kind], microseconds > 0 ? (uint64_t)microseconds : 0);
}

static struct census_tokens *tokens_of(struct census_row *row, struct slice name)
{
	for (size_t i = 0; i < CENSUS_MODELS && name.length; i++) {
		struct census_model *model = &row->models[i];
		if (!model->is_named) {
			snprintf(model->name, sizeof model->name, "%.*s", SLICE_ARGS(name));
			model->is_named = true;
		}
		if (slice_equal(name, slice_make(model->name, strnlen(model->name, MODEL_NAME_MAX))))
			return &model->tokens;
	}
	return &row->tokens;
}

void census_note_call(struct census *census, const struct census_mark *mark,
                      const struct audit_outcome *outcome)
{
	struct census_row *row = &census->rows[mark->row % CENSUS_ROWS];
	bool refused = reason_info(mark->reason)->denies;
	enum reason reason = refused || outcome->reason == REASON_NONE ? mark->reason : outcome->reason;
	unsigned flags = mark->flags | outcome->flags;
	struct census_tokens *tokens = tokens_of(row, outcome->model);

	add(&row->calls[mark->kind][reason], 1);
	add(&row->sent, outcome->sent);
	add(&row->received, outcome->received);
	add(&tokens->input, outcome->input_tokens);
	add(&tokens->output, outcome->output_tokens);
	for (size_t bit = 0; flags >> bit && bit < CENSUS_FLAGS; bit++)
		add(&row->flags[bit], flags >> bit & 1);
	if (!refused)
		add_duration(census, mark->kind, outcome->microseconds);
}
