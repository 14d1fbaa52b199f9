/* Reads the `listen` key of the configuration or of a sandbox. */
#pragma once

#include "policy/file/loader.h"

/* `into` is the sandbox that owns the listeners, or NULL for shared ones. */
value_reader read_listeners;

/* Stores in the policy all the listeners that have been read. */
void finish_listeners(struct loader *loader);
