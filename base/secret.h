/* A secret owns bytes that are wiped when it is replaced or released. A zeroed secret is empty. */
#pragma once

#include "base/slice.h"

struct secret {
	char *bytes;
	size_t length;
};

void secret_assign(struct secret *secret, struct slice value);
void secret_release(struct secret *secret);

/*
 * Every use of a value goes through this function, so that a search of the source finds them all.
 */
static inline struct slice secret_reveal(const struct secret *secret)
{
	return slice_make(secret->bytes, secret->length);
}

/* Compares in a time that does not depend on the contents. An empty secret matches nothing. */
MUST_USE bool secret_matches(const struct secret *secret, struct slice guess);
