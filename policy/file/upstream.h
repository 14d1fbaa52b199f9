/* Reads the `upstream` key of the configuration. */
#pragma once

#include "policy/file/loader.h"

/* `into` is the policy. */
value_reader read_upstream;

/* Fills in the policy's `sources`. Call it after the last secret has been added. */
void finish_sources(struct loader *loader);
