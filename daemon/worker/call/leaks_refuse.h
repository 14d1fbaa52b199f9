/*
 * The search of a body under `leaks: refuse`. It reads the gathered body before the record, and a
 * filter reads the rest. In other modes these functions do nothing.
 */
#pragma once

#include "daemon/wire/failure.h"
#include "daemon/wire/progress.h"

struct call;

/* Whether the whole body must be gathered before the record. */
bool leaks_refuse_needs_body(const struct call *call);

/* Searches the gathered body. PARSE_INCOMPLETE asks for another call in a later turn. */
MUST_USE enum progress leaks_refuse_search_kept(struct call *call, struct failure *failure);

/* Adds the filter for the rest of a body, or for the messages after an upgrade. */
void leaks_refuse_add_filter(struct call *call);
