#include "policy/inspect/specs/mcp.h"

#include "policy/inspect/value_rule.h"

const struct act_kind act_mcp_method = {"method", "method", act_weigh_allow, NULL};
const struct act_kind act_mcp_tool = {"tool", "tool", act_weigh_name, NULL};

const struct inspector_spec mcp_spec = {
	.name = "mcp",
	.reason = REASON_MCP_TOOL,
	.acts = (const struct act_kind *const[]){&act_mcp_method, &act_mcp_tool, VALUE_ACTS, NULL},
	.key = "mcp",
	.place_key = "endpoint",
	.example = "mcp.example.com/mcp",
	.keys = {{"tools", ENTRY_NAMES, LIST_ALLOWED},
             {"ask", ENTRY_NAMES, LIST_ASKED},
             {.name = "arguments", .type = ENTRY_ARGUMENTS}},
	.methods = "GET POST DELETE",
	.usual_path_end = "/mcp",
};
