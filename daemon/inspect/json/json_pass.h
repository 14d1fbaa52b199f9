/*
 * One pass over a JSON document that arrives in pieces, shared by any number of listeners. It
 * builds no tree, and copies only the text that a listener asks for. What the listeners are told
 * does not depend on where the pieces were cut.
 *
 * It refuses any text in which an origin could find another meaning. A repeated key is refused
 * anywhere. Keys that differ only in letter case are common in what users pass through an API
 * (http_proxy beside HTTP_PROXY), so they are refused only in the objects that a listener reads.
 */
#pragma once

#include "base/slice.h"
#include "daemon/wire/failure.h"

enum {
	/* A longer key or text is cut to one byte more than this, and keys are compared as cut. */
	JSON_TEXT_MAX = 1024,
	JSON_OPEN_KEYS_MAX = 256 * 1024, /* in an object and those around it, together */
};

enum strict_json_kind {
	STRICT_ABSENT,
	STRICT_NULL,
	STRICT_STRING,
	STRICT_ARRAY,
	STRICT_OBJECT,
	STRICT_OTHER /* a number, true or false */
};

/* Its slices have their escapes decoded, and last until the callback returns. */
struct json_value {
	enum strict_json_kind kind;
	size_t depth; /* how many objects and arrays are around it */
	bool has_key; /* false for an array's item, the document, and at a closing bracket */
	struct slice key;
	struct slice text; /* for `end`: a string's content, or a number or literal */
};

enum json_interest {
	JSON_SKIP,   /* the listener hears no more of this value */
	JSON_READ,   /* it gets the members of an object or array, and then `end` */
	JSON_PIECES, /* the same, and all of a string's content in calls to `piece` */
};

/* A member of the listener's own state. What it finds counts only if json_pass_finish() succeeds.
 */
struct json_listener {
	enum json_interest (*begin)(struct json_listener *listener, const struct json_value *value);
	void (*end)(struct json_listener *listener, const struct json_value *value);
	void (*piece)(struct json_listener *listener, struct slice text);

	/* Private. */
	size_t depth; /* of the values that it is told of */
	enum json_interest interest;
	struct json_listener *next;
};

MUST_USE struct json_pass *json_pass_new(void);
void json_pass_free(struct json_pass *pass); /* takes NULL too */

/* Call it before the first byte. The listener is borrowed. */
void json_pass_listen(struct json_pass *pass, struct json_listener *listener);

/* Takes bytes from the front of `*input`, until it is empty or a few hundred values are read. */
MUST_USE bool json_pass_step(struct json_pass *pass, struct slice *input, struct failure *failure);

/* Whether the bytes so far are a whole document. */
bool json_pass_is_whole(const struct json_pass *pass);

/* Ends the input, and says whether the document has one meaning. */
MUST_USE bool json_pass_finish(struct json_pass *pass, struct failure *failure);

/* The bytes of memory that the pass uses, or 0 for NULL. */
size_t json_pass_size(const struct json_pass *pass);
