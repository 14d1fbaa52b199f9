/* A mirror: a URL that serves a service in place of the service's own hosts. */
#pragma once

#include "base/arena.h"
#include "policy/net/target.h"

struct mirror {
	const char *url;      /* canonical, with a scheme and no final slash */
	size_t origin_length; /* the length of the part before the path */
	const char *variable; /* the variable that points a client at the mirror, or NULL */
	const char *found_in; /* the user's file or variable that names it; NULL for SERVICE@HOST */
};

/*
 * Sets `url` and `origin_length`. The URL must be http:// or https://, with a plain path and no
 * wildcard, credential or query.
 */
MUST_USE bool mirror_parse(struct slice url, struct arena *arena, struct mirror *mirror);
