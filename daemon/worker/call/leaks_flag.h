/*
 * The search of a body under `leaks: flag`, which only watches each piece go by. In other modes
 * these functions do nothing.
 */
#pragma once

#include "base/slice.h"

struct call;

/* Takes each piece of the body as it arrives. */
void leaks_flag_watch(struct call *call, struct slice data);

/* The body is whole. Its decoder is freed once the search has caught up, before a long answer. */
void leaks_flag_note_received(struct call *call);

/* Whether the client must wait until the search has caught up. It is then woken. */
bool leaks_flag_is_behind(const struct call *call);

/* The call is ending, so this searches what is left, within a bound. */
void leaks_flag_end(struct call *call);
