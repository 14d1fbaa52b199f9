/* Walks the places of a request in which a credential could stand. */
#pragma once

#include "base/fields.h"
#include "broker/secret_set.h"

enum {
	ELEMENT_TEXT_MAX = 128 * 1024
};

/* A request, or one message of a WebSocket, which has only a body. All is borrowed. */
struct parts {
	struct fields fields;
	struct slice path, query;  /* the query with its '?' */
	struct slice body;         /* empty unless it was held */
	enum place_kind body_kind; /* PLACE_NONE, PLACE_FORM, PLACE_JSON or PLACE_WEBSOCKET */
};

struct element {
	struct place place; /* with the name as the request spells it, decoded */
	struct slice raw;   /* within the request; for JSON, the inside of the string */
	struct slice text;  /* the same with Basic or percent signs decoded */
	size_t field;       /* its index, for a header */
	bool is_basic;
	bool is_lookalike; /* an origin might read a credential here, or might store it */
};

/* Returns REASON_NONE to go on. The element lasts for this call. */
typedef enum reason element_visitor(const struct element *element, void *context);

/*
 * Visits each header, the path, each pair of the query and of a form, in order; then what stands in
 * a JSON body at each pointer that `secrets` has for it. A body that cannot be read is refused.
 */
MUST_USE enum reason elements_visit(const struct parts *parts, const struct secret_set *secrets,
                                    element_visitor *visit, void *context);

/*
 * Takes the next word of an element's text, and the separator after it. A placeholder counts only
 * as a whole word, as in "Bearer WORD", "token=WORD" or "user:WORD": glued to other text, a secret
 * would be an invalid credential, and origins quote those in their errors.
 */
struct slice element_next_word(struct slice *text, struct slice *separator);

/* A browser's WebSocket has no other header to set, so keys stand there as "LABEL.KEY". */
bool element_is_subprotocols(const struct element *element);
