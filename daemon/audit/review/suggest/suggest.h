/* Turns the calls that sandboxes wanted into the fewest narrow rules that allow them. */
#pragma once

#include "daemon/audit/review/suggest/wants.h"

/* In the order that they are written. */
enum suggestion_kind {
	SUGGEST_SERVICE,
	SUGGEST_RULE,
	SUGGEST_NOTHING, /* calls that get no rule */
};

struct suggestion {
	enum suggestion_kind kind;
	struct slice sandbox;
	struct slice text; /* the item to add; for SUGGEST_NOTHING, the calls in any bytes */
	struct slice host;
	uint64_t count;
	const char *service; /* for a rule: a service that covers it but allows more methods */
	const struct doubt *doubt;
};

/* The items are sorted, and borrow from the wants. */
struct suggestions {
	struct suggestion *items;
	size_t count;
	uint64_t left_out;
};

/* Call this once, after the last wants_add(). */
MUST_USE struct suggestions suggest(struct wants *wants);

/* Writes a fragment of a configuration. The calls that get no rule are listed in comments. */
void suggestions_write_yaml(struct buffer *out, const struct suggestions *suggestions);

/* Writes one object on each line. */
void suggestions_write_json(struct buffer *out, const struct suggestions *suggestions);
