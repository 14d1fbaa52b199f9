/* `explain --body`: inspects a file as if it were the body of a request. */
#pragma once

#include "daemon/inspect/inspection.h"
#include "policy/decide/decide.h"

/* Reads as much of the file as a worker would hold. "-" is standard input. */
MUST_USE bool explain_read_body(const char *path, struct buffer *body, struct error *error);

/* Parses "Name: value" into the next item of `fields`, which has room for it. */
MUST_USE bool explain_add_field(struct fields *fields, const char *line, struct error *error);

/*
 * Inspects the body, stores the result in `target->intent`, and judges the call with it. Unless
 * `fields` has a Content-Type, the body is treated as JSON. `*cause` says why the body could not be
 * parsed, or is NULL. All results live in `arena`.
 */
struct verdict explain_inspect(const struct sandbox *sandbox, struct target *target,
                               struct slice query, struct fields fields, struct slice body,
                               struct arena *arena, const char **cause);

/* Returns the head of a request with this body, whose coding it guesses. */
struct message explain_request(const struct target *target, struct slice query, struct fields given,
                               struct slice body, struct arena *arena);
