/* A list that every daemon on the state folder has, such as its grants, gathered into one. */
#pragma once

#include "daemon/cli/daemons.h"

/*
 * Sets `*items` to the array `key` of every answer to a GET of `path`. Each item also gets its
 * daemon's `socket`, so that daemon_ask() takes it.
 */
MUST_USE int gathering_get(const struct invocation *invocation, const char *path, const char *key,
                           json_t **items);

/* NULL if no item has this `id`. */
const json_t *gathering_find(const json_t *items, const char *id);

/* As one line of JSON that is safe for a terminal. */
void gathering_print_json(const json_t *item);

/* Text that a sandbox may have chosen, with controls made harmless. */
void gathering_print_text(const char *text);
