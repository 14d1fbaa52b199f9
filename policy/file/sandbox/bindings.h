/* The `git`, `graphql` and `mcp` keys of a sandbox or a service, and a service's `prompts`. */
#pragma once

#include "policy/file/loader.h"
#include "policy/inspect/binding.h"

/* Stands for those keys in a section's table. bindings_read() then reads them all together. */
value_reader read_bindings_later;

/* Makes a row of a section's table from a row of SANDBOX_INSPECTORS. */
#define BINDINGS_KEY(KIND, name) {#name, read_bindings_later},

/* `*set` is NULL if the section has no entry. Exactly one of `service` and `sandbox` is NULL. */
MUST_USE bool bindings_read(struct loader *loader, const struct node *section,
                            enum binding_rank rank, const struct service_spec *service,
                            const struct sandbox *sandbox, const struct binding_set **set);
