/* Reads the top-level key `tools`, and the key `tools` of a sandbox. */
#pragma once

#include "policy/file/sandbox/extends.h"
#include "policy/inspect/binding.h"

/* Reads the top-level key. The sandboxes must be declared, and need not be read yet. */
MUST_USE bool tools_read(struct loader *loader, const struct node *map);

/*
 * Adds the tools that a sandbox chooses to `chosen`. Each becomes an `mcp` entry in `*set`, which
 * is NULL if the list is empty.
 */
MUST_USE bool tools_read_choices(struct loader *loader, const struct node *list,
                                 const struct sandbox *sandbox, struct shared_list *chosen,
                                 const struct binding_set **set);
