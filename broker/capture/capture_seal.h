/*
 * Encrypts a captured token to make its placeholder, and decrypts it again. Any worker or replica
 * that has the sandbox's key can recover the token, so nothing needs to be stored.
 *
 * If several captures found the token, it is sealed with the identity of one of them. The other
 * identities follow the token in the encrypted text, one on each line. A token has no line break.
 */
#pragma once

#include "base/buffer.h"
#include "base/secret.h"

/* The prefix is followed by the AES-256-GCM nonce, ciphertext and tag, in lowercase hexadecimal. */
#define CAPTURE_PREFIX "keymoat_captured1_"

enum {
	CAPTURE_KEY_SIZE = 32,
	CAPTURE_TOKEN_MAX = 16 * 1024,
	CAPTURE_TEXT_MAX = CAPTURE_TOKEN_MAX + 4096,
};

/* Adds a placeholder that opens only with the same key and identity. */
MUST_USE bool capture_seal(struct buffer *out, const struct secret *key, const char *identity,
                           struct slice token);

/* Adds the decrypted text to `out`. Adds nothing if the placeholder does not open. */
MUST_USE bool capture_open(struct buffer *out, const struct secret *key, const char *identity,
                           struct slice placeholder);

/* Takes the next string that looks like a placeholder. Returns the empty slice if there is none. */
struct slice capture_next_placeholder(struct slice *text);
