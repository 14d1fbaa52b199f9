/* Reads a service's `fetches` and `user_data` keys. */
#pragma once

#include "policy/file/loader.h"

/* `into` is a struct service_spec. Both add to its `fetches`. */
value_reader read_user_data, read_fetches;
