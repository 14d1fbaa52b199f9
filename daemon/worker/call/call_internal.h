/*
 * Answers calls to keymoat.internal, where a sandbox can see its own policy and ask for a rule.
 * Nothing leaves the machine, so these calls are recorded only if they are refused.
 */
#pragma once

#include "base/slice.h"

struct call;

/* These take the request's head, each piece of its body, and its end. Each may end the call. */
void internal_begin(struct call *call);
void internal_body(struct call *call, struct slice data);
void internal_end(struct call *call);
