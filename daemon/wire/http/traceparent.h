/* The `traceparent` field of W3C Trace Context, which ties a request to a span of a trace. */
#pragma once

#include "base/fields.h"

/* Sets both ids, in hexadecimal and borrowed, if there is one such field, and it is valid. */
void traceparent_find(const struct fields *fields, struct slice *trace_id, struct slice *span_id);
