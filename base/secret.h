/* Owned bytes that are wiped when they are replaced or released. The zero secret is empty. */
#pragma once

#include "base/slice.h"

struct secret {
	char *bytes;
	size_t length;
};

void secret_assign(struct secret *secret, struct slice value);
void secret_release(struct secret *secret);

/* Every use of the value passes through here, so a search finds them all. */
static inline struct slice secret_reveal(const struct secret *secret)
{
	return slice_make(secret->bytes, secret->length);
}

/* Takes the same time wherever the two differ. An empty secret matches nothing. */
MUST_USE bool secret_matches(const struct secret *secret, struct slice guess);
