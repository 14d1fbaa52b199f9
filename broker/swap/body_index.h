/*
 * Finds, in bounded steps, the few parts of a held form or JSON body that are in a secret's place.
 * The swap then works on those parts alone, so its time does not grow with the body.
 */
#pragma once

#include "base/json/pointer.h"
#include "policy/decide/reason.h"
#include "policy/secrets/place.h"

enum {
	INDEXED_PAIRS_MAX = 64,
	INDEXED_BYTES_MAX = 128 * 1024, /* of all the pairs or values that are found */
};

struct body_index {
	struct slice pairs[INDEXED_PAIRS_MAX]; /* of a form, as they were sent */
	size_t pair_count;

	/* Private. */
	struct arena *arena;
	enum place_kind kind;
	struct slice body;
	struct indexed_place *places;
	size_t found_bytes;
	struct indexed_place *unscanned; /* JSON: the place that is being looked for */
	size_t pair_start, offset;       /* a form: the pair whose end is being looked for */
};

/*
 * `kind` is PLACE_FORM, PLACE_JSON or PLACE_WEBSOCKET. The index lives in `arena`, and borrows the
 * body.
 */
struct body_index *body_index_new(enum place_kind kind, struct slice body, struct arena *arena);

/*
 * Copies those of the places that are of the body's kind, and says whether any was new. A new place
 * after the first step makes the index unusable.
 */
bool body_index_look_for(struct body_index *index, struct places places);

/* Returns REASON_TOO_LARGE beyond the limits above. `*has_more` says to call it again. */
MUST_USE enum reason body_index_step(struct body_index *index, bool *has_more);

/* After the last step, this is json_scan(). A pointer that was not looked for is absent. */
MUST_USE enum json_search body_index_find(const struct body_index *index, struct slice pointer,
                                          struct slice *value);
