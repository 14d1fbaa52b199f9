/*
 * Visits the elements of a request that could contain a credential. An element is a header, the
 * path, a pair in the query or in a form, or a JSON value.
 */
#pragma once

#include "base/fields.h"
#include "broker/secret_set.h"
#include "broker/swap/body_index.h"

enum {
	ELEMENT_TEXT_MAX = 128 * 1024
};

/* The borrowed parts of a request. A WebSocket message has only a body. */
struct parts {
	struct fields fields;
	struct slice path, query;       /* the query with its '?' */
	struct slice body;              /* empty unless it was held */
	enum place_kind body_kind;      /* PLACE_NONE, PLACE_FORM, PLACE_JSON or PLACE_WEBSOCKET */
	const struct body_index *index; /* optional: only what it has found is visited of the body */
	struct swapped_body *swapped; /* optional: swap_apply() fills it in, and leaves `body` alone */
};

struct element {
	struct place place; /* has the name that the request used, decoded */
	struct slice raw;   /* points into the request; for JSON, without the quotes */
	struct slice text;  /* `raw` with Basic or percent encoding decoded */
	size_t field;       /* for a header, its index in `fields` */
	bool is_basic;
	bool is_lookalike; /* an origin might take this for a credential, or store it as data */
};

/* Returns REASON_NONE to continue. The element is valid only during the call. */
typedef enum reason element_visitor(const struct element *element, void *context);

/*
 * Visits, in order, each header, the path, and each pair of the query and of a form. In a JSON
 * body, it visits the value at each pointer that `secrets` names. An unreadable body is refused.
 */
MUST_USE enum reason elements_visit(const struct parts *parts, const struct secret_set *secrets,
                                    element_visitor *visit, void *context);

/*
 * Takes the next word of an element's text, and the separator after it. A placeholder is swapped
 * only as a whole word, as in "Bearer WORD", "token=WORD" or "user:WORD". Joined to other text, the
 * secret would be an invalid credential, and origins quote those in their error messages.
 */
struct slice element_next_word(struct slice *text, struct slice *separator);

/*
 * Whether this is the Sec-WebSocket-Protocol header. A browser can set no other header on a
 * WebSocket, so clients send a key there as "LABEL.KEY".
 */
bool element_is_subprotocols(const struct element *element);
