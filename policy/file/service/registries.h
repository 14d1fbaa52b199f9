/* Lists the registries of a use of the services npm and pypi. */
#pragma once

#include "policy/file/loader.h"

/* NULL for any other service. The policy owns the list. */
const struct registry *registries_of(struct loader *loader, const struct service_use *use);
