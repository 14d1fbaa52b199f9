/* The `traceparent` field of W3C Trace Context, which ties a request to a span of a trace. */
#pragma once

#include "base/fields.h"

/* Sets both ids, as borrowed hexadecimal text, if there is exactly one valid such field. */
void traceparent_find(const struct fields *fields, struct slice *trace_id, struct slice *span_id);
