/* Reads a sandbox's `packages` section. */
#pragma once

#include "policy/file/loader.h"

/* Adds the section to a `struct sandbox_builder`. */
value_reader read_packages;
