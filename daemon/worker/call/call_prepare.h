/*
 * Takes a call from its verdict to its connection: through approval, the check of packages, the
 * search for leaks, the choice of secrets, its record and metering. Long steps yield to other
 * sandboxes.
 */
#pragma once

#include "daemon/worker/admission/admission.h"

struct call;

extern const struct admission_owner call_admission_owner;

/* Goes on with a step that has yielded. */
void call_prepare_take_steps(struct call *call);

/* These take a body that must be held, and its end. */
void call_prepare_add_body(struct call *call, struct slice data);
void call_prepare_whole_body(struct call *call);

/* Saves the work on a body that admission_record() would refuse anyway. */
MUST_USE bool call_has_budget(struct call *call, struct failure *failure);

enum meter_kind call_meter_kind(const struct call *call);

/* The call waits for more of its body, or for its sandbox's next turn. */
void call_await_more(struct call *call);
void call_go_on_later(struct call *call);
