/* The one act of a prompt to a model service: asking the provider to fetch an address. */
#pragma once

#include "policy/inspect/inspector_spec.h"

/* The name is that of the feature, such as "web_fetch", and never the address. */
extern const struct act_kind act_provider_fetch;
