/*
 * Reads the entries of a sandbox or a service: `git`, `graphql`, `mcp` and a service's `prompts`.
 */
#pragma once

#include "policy/file/loader.h"
#include "policy/inspect/binding.h"

/*
 * Does nothing. A section's table lists those keys with it, and bindings_read() reads them later.
 */
value_reader read_bindings_later;

/* Makes a row of a section's table from a row of SANDBOX_INSPECTORS. */
#define BINDINGS_KEY(KIND, name) {#name, read_bindings_later},

/*
 * `*set` is NULL if the section has no entry. `service` is NULL for a sandbox's entries. These
 * replace the entries that `sandbox` inherits, unless that is NULL.
 */
MUST_USE bool bindings_read(struct loader *loader, const struct node *section,
                            enum binding_rank rank, const struct service_spec *service,
                            const struct sandbox *sandbox, const struct binding_set **set);
