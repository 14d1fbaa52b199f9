/*
 * The head of a request or a response, whichever HTTP version carried it. Framing and hop-by-hop
 * fields are not in `fields`: each writer generates them from the other members. Slices are
 * borrowed.
 */
#pragma once

#include "base/fields.h"
#include "daemon/wire/failure.h"

#include <stdint.h>

enum {
	REQUEST_HEAD_MAX = 64 * 1024,
	REQUEST_FIELDS_MAX = 200,
	RESPONSE_HEAD_MAX = 256 * 1024,
	RESPONSE_FIELDS_MAX = 2000,
	HELD_BODY_MAX = 16 * 1024 * 1024,      /* for a body that is inspected */
	STREAMED_BODY_MAX = 256 * 1024 * 1024, /* for one that is passed on while it is inspected */
};

enum body {
	BODY_NONE,
	BODY_SIZED,    /* `length` bytes, at least one */
	BODY_STREAMED, /* of unknown length, with a marked end and perhaps trailers */
	BODY_UNMARKED, /* a response that ends when its connection does */
};

struct message {
	/* For a request. `scheme` and `authority` are empty unless its target names them. */
	struct slice method, scheme, authority;
	struct slice path, query; /* as sent; the query includes its '?' */
	struct slice host;        /* the Host field */
	struct slice proxy_credentials;
	bool has_host, has_proxy_credentials;
	bool accepts_trailers;
	bool holds_secret; /* any buffer that the message is written into must be wiped */

	/* For a response. */
	unsigned status;
	struct slice phrase;

	struct fields fields;
	bool websocket; /* the message asks for a WebSocket upgrade, or grants one */
	enum body body;
	bool has_length; /* a message may have a length and no body, as the answer to a HEAD does */
	uint64_t length;
};

enum field_role {
	FIELD_END_TO_END,
	FIELD_HOST,
	FIELD_LENGTH,
	FIELD_CODING,
	FIELD_CONNECTION,
	FIELD_KEEP_ALIVE,
	FIELD_TE,
	FIELD_UPGRADE,
	FIELD_PROXY_CREDENTIALS,
	FIELD_DROPPED, /* a hop-by-hop field that keymoat does not use */
};

enum field_role field_role(struct slice name);

/* Whether some origins take this field's value as the request's method. */
bool field_overrides_method(struct slice name);

/* Whether the text has no control character but the tab (RFC 9110, 5.5). */
bool field_text_is_valid(struct slice text);

/*
 * Validates a field, for every HTTP version. The field either sets a member of the message or is
 * appended to `fields`, where the caller has made room. `*role` lets the caller handle the fields
 * that belong to its HTTP version.
 */
MUST_USE bool message_add_field(struct message *message, struct field field, enum field_role *role,
                                struct failure *failure);

/* Validates and appends a trailer. A trailer that could change the head's meaning is dropped. */
MUST_USE bool trailers_add_field(struct fields *trailers, struct field field,
                                 struct failure *failure);

/* Checks a request's "/path?query" or "*" and sets both parts. */
MUST_USE bool message_set_resource(struct message *message, struct slice resource,
                                   struct failure *failure);

/* Whether a response with this status to this method carries no body (RFC 9112, 6.3). */
bool response_is_bodiless(unsigned status, struct slice method);
