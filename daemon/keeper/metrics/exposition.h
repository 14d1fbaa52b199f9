/* The daemon's state and counts in Prometheus's text format, version 0.0.4. */
#pragma once

#include "base/buffer.h"

struct keeper;

void exposition_write(struct buffer *out, const struct keeper *keeper);

/* Why a sandbox should not be sent to this daemon now, or NULL. */
const char *exposition_hindrance(const struct keeper *keeper);
