/* Converts a sandbox's spec to and from JSON, for the control API and the state folder. */
#pragma once

#include "policy/sandboxes/sandbox_spec.h"

#include <jansson.h>

/* Writes the members that the API and the files share: all but the times and nonces. */
void sandbox_spec_describe(struct buffer *out, const struct sandbox_spec *spec);

/*
 * Reads `labels`, `listen` and `source`, any of which may be NULL. The spec borrows from them and
 * from `arena`.
 */
MUST_USE bool sandbox_spec_read_lists(struct sandbox_spec *spec, json_t *labels,
                                      const json_t *listen, const json_t *source,
                                      struct arena *arena, struct error *error);

/* Writes `created` and `expires` as readable times. */
void sandbox_spec_describe_times(struct buffer *out, const struct sandbox_spec *spec);
