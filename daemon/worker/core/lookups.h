/*
 * The names that the sandbox of a run has looked up. Each gets an address of its own, so that a
 * connection that names no host, such as SSH, can be judged and recorded by that name. The address
 * is made up here: nothing is resolved. A run has one worker, so no other process needs the table.
 */
#pragma once

#include "policy/policy.h"

enum {
	LOOKUPS_MAX = 4096
};

/* The zero value is empty. An address is never given to a second name. */
struct lookups {
	struct table by_name, by_address;
};

/* Returns the name's address, or NULL if the name is new and the table is full. */
const struct address *lookups_add(struct lookups *lookups, const struct sandbox *sandbox,
                                  const struct host *name);

/* Returns NULL if no name has this address. */
const struct host *lookups_name(const struct lookups *lookups, const struct address *address);

void lookups_release(struct lookups *lookups);
