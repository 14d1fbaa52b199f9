/*
 * Recognises credentials by their shape: the tokens of the catalogue's services, and private keys
 * in PEM. Nothing here guesses from how random a text looks.
 */
#pragma once

#include "base/slice.h"
#include "policy/sandboxes/setting.h"

enum {
	SHAPE_BEHIND = 8,   /* how many bytes before a candidate are looked at */
	SHAPE_AHEAD = 1024, /* and how many from it on */
};

struct credential_kind {
	const char *name;     /* in records, so it never changes */
	const char *services; /* of the catalogue, which accept it; divided by spaces */
	const char *domains;  /* of those services */
};

extern const struct credential_kind shapes_private_key, shapes_aws_key_id, shapes_aws_session;

struct shape_match {
	const struct credential_kind *kind;
	struct slice text; /* the token, or the first line of a key's base64 */
};

/*
 * Returns the kind of credential at a candidate, as candidates.h finds them, or NULL. The text must
 * have SHAPE_BEHIND and SHAPE_AHEAD bytes around `at`, except where the whole stream has fewer.
 */
struct shape_match shapes_match(struct slice text, size_t at);

/* Takes the next line of a key's base64 from `*rest`, which follows a line. Empty at the end. */
struct slice shapes_take_key_line(struct slice *rest);

/* Identifies a match that lies in `text`, whatever its line ends, and does not give it away. */
void shapes_fingerprint(struct shape_match match, struct slice text,
                        char fingerprint[FINGERPRINT_LENGTH + 1]);
