/* A list of names, some with stars: refs, mutations, tools. The zero list is empty and ready. */
#pragma once

#include "policy/store.h"

enum {
	NAME_PATTERN_MAX = 255,
	NAME_MATCHED_MAX = 1024, /* bytes in a name that is matched against a list */
};

struct names {
	struct table exact;
	struct starred_name *starred;
	size_t count;
	bool has_segments; /* one star stops at a slash, and two do not */
	bool any_case;
};

/* Copies the pattern, which has at most NAME_PATTERN_MAX bytes. */
void names_add(struct store *store, struct names *names, struct slice pattern);

/* Takes constant time for the names without a star. */
bool names_match(const struct names *names, struct slice name);
