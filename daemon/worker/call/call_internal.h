/* Calls to keymoat.internal, which the worker answers itself. Nothing leaves, so none is recorded.
 */
#pragma once

#include "base/slice.h"

struct call;

/* Its head, each piece of its body, and the end of that. Any of them may finish the call. */
void internal_begin(struct call *call);
void internal_body(struct call *call, struct slice data);
void internal_end(struct call *call);
