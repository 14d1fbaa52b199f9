/* Reads the `audit` key of the configuration. */
#pragma once

#include "policy/file/loader.h"

/* `into` is the policy. */
value_reader read_audit;
