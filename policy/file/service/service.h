/* Reads one service file. */
#pragma once

#include "policy/file/loader.h"

/* The caller has set the name and the path of `service`. */
MUST_USE bool service_read(struct loader *loader, struct slice text, struct service_spec *service);
