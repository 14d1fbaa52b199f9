/* Leaves the tools that may not be called out of an MCP server's answers to tools/list. */
#pragma once

#include "daemon/inspect/inspection.h"

/*
 * For one JSON body, or for a stream of events, each of which goes on as soon as it has ended. The
 * inspection must outlast the filter.
 */
struct filter *mcp_listing_new(const struct inspection *inspection, bool is_stream);
