/* From what sandboxes wanted to the fewest narrow rules that allow it. */
#pragma once

#include "daemon/audit/review/suggest/wants.h"

/* In the order that they are written. */
enum suggestion_kind {
	SUGGEST_SERVICE,
	SUGGEST_RULE,
	SUGGEST_NOTHING, /* calls that are listed apart */
};

struct suggestion {
	enum suggestion_kind kind;
	struct slice sandbox;
	struct slice text; /* the item to add; for SUGGEST_NOTHING, the calls in any bytes */
	struct slice host;
	uint64_t count;
	const char *service; /* for a rule: one that covers it, but would add a method */
	const struct doubt *doubt;
};

/* Sorted. They borrow from the wants. */
struct suggestions {
	struct suggestion *items;
	size_t count;
	uint64_t left_out;
};

/* Once, after the last call. */
MUST_USE struct suggestions suggest(struct wants *wants);

/* A part of a configuration, with the calls that are listed apart in comments. */
void suggestions_write_yaml(struct buffer *out, const struct suggestions *suggestions);

/* One object a line. */
void suggestions_write_json(struct buffer *out, const struct suggestions *suggestions);
