/* The description of `models`. A binding's `settings` is the policy's `metered` routes. */
#pragma once

#include "policy/inspect/inspector_spec.h"

/* "PLACE=NAME", such as "json:/model=gpt-5"; and "(WHY)" for a call whose model is not known. */
extern const struct act_kind act_model, act_model_unknown;
