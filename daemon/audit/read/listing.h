/* Lists the files in an audit folder, without their endings, oldest first. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A zeroed listing is empty and ready for use. */
struct audit_listing {
	struct slice *names; /* each is followed by a NUL */
	size_t count, capacity;
	struct arena arena;
};

/* Adds the names with this ending that are `wanted`. A missing folder has none. */
MUST_USE bool audit_listing_add(struct audit_listing *listing, const char *folder,
                                const char *ending,
                                bool (*wanted)(void *context, struct slice name), void *context,
                                struct error *error);

void audit_listing_release(struct audit_listing *listing);
