/*
 * The search of a body under `leaks: flag`, which only watches each piece go by. In other modes
 * these functions do nothing.
 */
#pragma once

#include "base/slice.h"

struct call;

/* Takes each piece of the body as it arrives. */
void leaks_flag_watch(struct call *call, struct slice data);

/* Whether the client must wait until the search has caught up. It is then woken. */
bool leaks_flag_is_behind(const struct call *call);

/* The call is ending, so this searches what is left, within a bound. */
void leaks_flag_end(struct call *call);
