/* Where a package service stands when it is not on hosts of its own. */
#pragma once

#include "base/arena.h"
#include "policy/net/target.h"

struct mirror {
	const char *url;      /* canonical, with a scheme and no final slash */
	size_t origin_length; /* of the part before the path */
	const char *variable; /* that tells a client of it, or NULL */
	const char *found_in; /* a file or a variable of the user's; NULL after an @ */
};

/*
 * Fills the first two fields from an http:// or https:// URL with a plain path, and with no
 * wildcard, credential or query.
 */
MUST_USE bool mirror_parse(struct slice url, struct arena *arena, struct mirror *mirror);
