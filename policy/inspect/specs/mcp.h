/* The acts of a call to an MCP server. */
#pragma once

#include "policy/inspect/inspector_spec.h"

/* Any method but tools/call. The name is empty for a reply, and for a GET or a DELETE. */
extern const struct act_kind act_mcp_method;
extern const struct act_kind act_mcp_tool; /* the name is the tool's */
