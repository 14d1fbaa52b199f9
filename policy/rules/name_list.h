/* A list of names and patterns with stars, such as Git refs or tools. A zeroed list is empty. */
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

/* Copies the pattern, which must have at most NAME_PATTERN_MAX bytes. */
void names_add(struct store *store, struct names *names, struct slice pattern);

/* Matches one pattern, in which a star stands for any text. */
bool name_fits(struct slice pattern, struct slice name);

/* Names without a star are looked up in constant time. Patterns are tried one by one. */
bool names_match(const struct names *names, struct slice name);
