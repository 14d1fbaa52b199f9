/*
 * A filter for an MCP server's answers to tools/list. It removes the tools that may not be called.
 */
#pragma once

#include "daemon/inspect/inspection.h"

/*
 * Filters one JSON body, or a stream of events, where each event is forwarded as soon as it ends.
 * The inspection must outlive the filter.
 */
struct filter *mcp_listing_new(const struct inspection *inspection, bool is_stream);
