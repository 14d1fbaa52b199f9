/*
 * The placeholder of a captured token is that token, encrypted. So whichever worker or replica has
 * the sandbox's key can open it, and nothing is stored.
 *
 * Where several captures found the token, it is sealed with the identity of one, and the sealed
 * text has those of the others after it, each on a line of its own. A token has no line break.
 */
#pragma once

#include "base/buffer.h"
#include "base/secret.h"

/* Lowercase hexadecimal follows: the nonce, the text and the tag of AES-256-GCM. */
#define CAPTURE_PREFIX "keymoat_captured1_"

enum {
	CAPTURE_KEY_SIZE = 32,
	CAPTURE_TOKEN_MAX = 16 * 1024,
	CAPTURE_TEXT_MAX = CAPTURE_TOKEN_MAX + 4096,
};

/* Adds a placeholder that opens only with the same key and identity. */
MUST_USE bool capture_seal(struct buffer *out, const struct secret *key, const char *identity,
                           struct slice token);

/* Adds the token, or nothing. */
MUST_USE bool capture_open(struct buffer *out, const struct secret *key, const char *identity,
                           struct slice placeholder);

/* Takes the next thing that looks like a placeholder, or gives the empty slice. */
struct slice capture_next_placeholder(struct slice *text);
