/* The places in a request that can carry a credential. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum {
	PLACE_NAME_MAX = 255
};

enum place_kind {
	PLACE_NONE, /* no place has this kind; it marks a body that is not searched */
	PLACE_HEADER,
	PLACE_QUERY,
	PLACE_PATH,
	PLACE_FORM,
	PLACE_JSON,
	PLACE_WEBSOCKET, /* in the JSON of a text message */
};

struct place {
	enum place_kind kind;
	struct slice name; /* a JSON pointer (RFC 6901) for the last two; empty for the path */
};

struct places {
	const struct place *items;
	size_t count;
};

/* Parses a text such as "header:X-Api-Key". The place borrows `text`. */
MUST_USE bool place_parse(struct slice text, struct place *place, struct error *error);
void place_format(struct buffer *out, const struct place *place);

/* Returns the place's name as a web framework sees it: a JSON pointer loses its first slash. */
static inline struct slice place_parameter_name(const struct place *place)
{
	return slice_skip(place->name, place->kind == PLACE_JSON);
}

/* Letter case does not matter in a header's name. */
bool places_have(struct places places, const struct place *place);

bool places_have_kind(struct places places, enum place_kind kind);

/* These return the union and the intersection of two lists, allocated in `arena`. */
struct places places_unite(struct places a, struct places b, struct arena *arena);
struct places places_intersect(struct places a, struct places b, struct arena *arena);
