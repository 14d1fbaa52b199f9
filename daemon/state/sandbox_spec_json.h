/* A charter as JSON, for the control API and the state folder. */
#pragma once

#include "policy/sandboxes/sandbox_spec.h"

#include <jansson.h>

/* Writes the members that the API and the files share: all but the times and nonces. */
void sandbox_spec_describe(struct buffer *out, const struct sandbox_spec *spec);

/* Reads `labels`, `listen` and `source`, which may each be NULL. It borrows from them and `arena`.
 */
MUST_USE bool sandbox_spec_read_lists(struct sandbox_spec *spec, json_t *labels,
                                      const json_t *listen, const json_t *source,
                                      struct arena *arena, struct error *error);

/* Writes `created` and `expires`, for people. */
void sandbox_spec_describe_times(struct buffer *out, const struct sandbox_spec *spec);
