/* Reads the `from`, `files` and `variables` keys of a secret in a service file. */
#pragma once

#include "policy/file/loader.h"

/* `into` is a struct service_secret. */
value_reader read_login_sources, read_login_files, read_login_variables;
