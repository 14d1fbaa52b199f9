/* Finds the values that the `arguments` of the entries name, in each tools/call of a request. */
#pragma once

#include "daemon/inspect/inspection.h"

/* Listens to the inspection's JSON. Returns NULL if no entry has `arguments`. */
MUST_USE struct mcp_arguments *mcp_arguments_new(struct inspection *inspection);

/* These take NULL too. The first is for the end of the body, when the acts have been added. */
MUST_USE bool mcp_arguments_finish(const struct mcp_arguments *arguments, struct failure *failure);
void mcp_arguments_release(struct mcp_arguments *arguments);
