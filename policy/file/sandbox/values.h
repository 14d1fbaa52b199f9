/* Reads the keys that limit the values in a call: `require`, `models` and `arguments`. */
#pragma once

#include "policy/file/loader.h"

/* These take a sandbox's draft. */
value_reader read_require, read_models;

/* It takes an entry's binding, whose lists must have been read. */
value_reader read_arguments;
