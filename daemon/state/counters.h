/*
 * What the metrics count, in memory that the workers share with the keeper. Each worker's number
 * has a census with no other writer, so counting takes no lock, and its successor counts on.
 */
#pragma once

#include "base/error.h"
#include "daemon/audit/record.h"
#include "policy/inspect/metered.h"

#include <stdatomic.h>

enum {
	COUNTERS_ROWS = 256,
	COUNTERS_ROW_OF_UNIDENTIFIED = 0,
	COUNTERS_ROW_OF_OTHERS = 1,   /* the sandboxes that came when no row was left */
	COUNTERS_KINDS = AUDIT_ADMIN, /* those before it */
	COUNTERS_FLAGS = 16,
	COUNTERS_BUCKETS = 14,
	COUNTERS_MODELS = 8,
};

/* In microseconds. The last bucket has none. */
extern const int64_t counters_bucket_bounds[COUNTERS_BUCKETS - 1];

typedef _Atomic uint64_t counters_count;

struct counters_tokens {
	counters_count input, output;
};

struct counters_model {
	atomic_bool is_named; /* from then on the name does not change */
	char name[MODEL_NAME_MAX + 1];
	struct counters_tokens tokens;
};

struct counters_row {
	counters_count calls[COUNTERS_KINDS][REASON_NONE + 1];
	counters_count sent, received;
	struct counters_tokens tokens; /* of models with no name, or no place below */
	struct counters_model models[COUNTERS_MODELS];
	counters_count flags[COUNTERS_FLAGS]; /* by bit */
};

struct counters {
	_Alignas(64) counters_count durations[COUNTERS_KINDS][COUNTERS_BUCKETS];
	counters_count microseconds[COUNTERS_KINDS];
	atomic_bool stuck;   /* the disk takes none of this worker's records */
	counters_count load; /* 1 more than its clients; 0 unless it accepts new ones */
	struct counters_row rows[COUNTERS_ROWS];
};

/* What counting needs to know of a call from the time of its verdict. */
struct counters_mark {
	unsigned row, flags;
	enum audit_kind kind;
	enum reason reason;
};

/* A memory file for counters_map(). A page takes memory only once it is used. */
MUST_USE int counters_create(struct error *error);

/* POLICY_WORKERS_MAX censuses, or NULL. */
MUST_USE struct counters *counters_map(int fd);
void counters_unmap(struct counters *all_counters);

/* Counts a call that has ended. */
void counters_note_call(struct counters *counters, const struct counters_mark *mark,
                        const struct audit_outcome *outcome);
