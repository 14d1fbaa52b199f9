/*
 * `keymoat tool NAME`: acts as a stdio MCP server, and passes the messages through the proxy. It
 * runs inside the sandbox, so nothing depends on it to enforce a rule. It sees to it that each
 * request gets an answer, even if the tool crashes or hangs. See protocol.h.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Runs until the agent or the tool ends. Returns false, after a notice, if the tool ended first. */
bool tool_client_run(const char *tool, uint16_t proxy_port);
