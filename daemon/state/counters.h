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
	CENSUS_ROWS = 256,
	CENSUS_ROW_OF_STRANGERS = 0,
	CENSUS_ROW_OF_OTHERS = 1,   /* the sandboxes that came when no row was left */
	CENSUS_KINDS = AUDIT_ADMIN, /* those before it */
	CENSUS_FLAGS = 16,
	CENSUS_BUCKETS = 14,
	CENSUS_MODELS = 8,
};

/* In microseconds. The last bucket has none. */
extern const int64_t census_bucket_bounds[CENSUS_BUCKETS - 1];

typedef _Atomic uint64_t census_count;

struct census_tokens {
	census_count input, output;
};

struct census_model {
	atomic_bool is_named; /* from then on the name does not change */
	char name[MODEL_NAME_MAX + 1];
	struct census_tokens tokens;
};

struct census_row {
	census_count calls[CENSUS_KINDS][REASON_NONE + 1];
	census_count sent, received;
	struct census_tokens tokens; /* of models with no name, or no place below */
	struct census_model models[CENSUS_MODELS];
	census_count flags[CENSUS_FLAGS]; /* by bit */
};

struct census {
	_Alignas(64) census_count durations[CENSUS_KINDS][CENSUS_BUCKETS];
	census_count microseconds[CENSUS_KINDS];
	atomic_bool stuck; /* the disk takes none of this worker's records */
	census_count load; /* 1 more than its clients; 0 unless it accepts new ones */
	struct census_row rows[CENSUS_ROWS];
};

/* What counting needs to know of a call from the time of its verdict. */
struct census_mark {
	unsigned row, flags;
	enum audit_kind kind;
	enum reason reason;
};

/* A memory file for censuses_map(). A page takes memory only once it is used. */
MUST_USE int censuses_create(struct error *error);

/* POLICY_WORKERS_MAX censuses, or NULL. */
MUST_USE struct census *censuses_map(int fd);
void censuses_unmap(struct census *censuses);

/* Counts a call that has ended. */
void census_note_call(struct census *census, const struct census_mark *mark,
                      const struct audit_outcome *outcome);
