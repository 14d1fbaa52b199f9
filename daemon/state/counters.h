/*
 * The counters behind the metrics, in memory that the workers share with the keeper. Each worker
 * number has its own `struct counters` with a single writer, so counting takes no lock. A worker
 * that replaces another continues its counts.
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
	COUNTERS_KINDS = AUDIT_ADMIN, /* every kind before AUDIT_ADMIN */
	COUNTERS_FLAGS = 16,
	COUNTERS_BUCKETS = 14,
	COUNTERS_MODELS = 8,
};

/* The upper bounds of the buckets, in microseconds. The last bucket has no bound. */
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
	struct counters_tokens tokens; /* of models that have no name, or no place in `models` */
	struct counters_model models[COUNTERS_MODELS];
	counters_count flags[COUNTERS_FLAGS]; /* by bit */
};

struct counters {
	_Alignas(64) counters_count durations[COUNTERS_KINDS][COUNTERS_BUCKETS];
	counters_count microseconds[COUNTERS_KINDS];
	atomic_bool stuck;   /* the disk takes none of this worker's records */
	counters_count load; /* the worker's clients plus 1; 0 if it accepts no new ones */
	struct counters_row rows[COUNTERS_ROWS];
};

/* The facts about a call that are known at its verdict, and are counted when it ends. */
struct counters_mark {
	unsigned row, flags;
	enum audit_kind kind;
	enum reason reason;
};

/* A memory file for counters_map(). A page takes memory only once it is used. */
MUST_USE int counters_create(struct error *error);

/* Returns an array with POLICY_WORKERS_MAX items, or NULL. */
MUST_USE struct counters *counters_map(int fd);
void counters_unmap(struct counters *all_counters);

/* Counts a call that has ended. */
void counters_note_call(struct counters *counters, const struct counters_mark *mark,
                        const struct audit_outcome *outcome);
