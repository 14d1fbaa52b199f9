/* Reads a service's `meter` key, and builds the policy's table of metered routes. */
#pragma once

#include "policy/file/loader.h"

/* `into` is a struct service_spec. */
value_reader read_meter, read_mirrored_meter;

/* Stores in the policy the metered routes of these services, on their own hosts and on mirrors. */
MUST_USE bool meters_gather(struct loader *loader, const struct service_spec *const *services,
                            size_t count);
