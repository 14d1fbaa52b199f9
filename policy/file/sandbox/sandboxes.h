/* Reads the `sandboxes` key of the configuration, and applies the overlay to it. */
#pragma once

#include "policy/file/loader.h"

/* `into` is the policy. */
value_reader read_sandboxes;
