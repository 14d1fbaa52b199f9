/*
 * Tells secrets from plain settings, by their names and by the look of their values. It is a guess,
 * which leans toward calling a value secret.
 */
#pragma once

#include "base/slice.h"

/* Whether the value is a secret, or has one inside it. */
bool secrecy_is_secret(struct slice name, struct slice value);

/* Whether the value is a secret from its first byte to its last. */
bool secrecy_is_whole(struct slice name, struct slice value);

/* Whether the value is only a reference to a variable, such as ${NAME}. */
bool secrecy_is_reference(struct slice value);

bool secrecy_looks_random(struct slice word);

/* An iterator over the secrets inside a text. Set `rest`, and `name` if the text is a value. */
struct secrecy_scan {
	struct slice rest, name;
	bool has_begun, is_in_url;
};

/* Finds the next password in a URL, value of a pair such as token=..., or random word. */
MUST_USE bool secrecy_next(struct secrecy_scan *scan, struct slice *secret);

/*
 * Reads the start of what follows a URL's "://". Returns its password, or a user name that looks
 * like a token, or the empty slice. Moves `rest` to the host.
 */
struct slice secrecy_take_login(struct slice *rest);
