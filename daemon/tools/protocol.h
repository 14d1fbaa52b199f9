/*
 * How a tool's messages travel.
 *
 *   agent - client - worker - bridge - tool
 *        stdio    HTTP     HTTP    stdio
 *
 * The client, `keymoat tool NAME`, opens a session with a GET. That starts the tool, and the
 * response is a stream of server-sent events with all that the tool writes, in order. The client
 * sends each of the agent's messages in a POST, which gets 202 once the bridge has it. So the
 * worker judges the calls, and filters the list of tools, as for any MCP server.
 */
#pragma once

#include "base/buffer.h"

#define ROLE_TOOL_BRIDGE "--tool-bridge"

#define TOOL_SESSION_FIELD "Mcp-Session-Id"
#define TOOL_TIMEOUT_FIELD "Keymoat-Timeout" /* in milliseconds */

/* How the lines of the stream start. Readers of server-sent events ignore all but the first. */
#define TOOL_LINE_MESSAGE "data:"
#define TOOL_LINE_LOG ":"
#define TOOL_LINE_END "end:" /* why the session has ended */

enum {
	TOOL_MESSAGE_MAX = 6 * 1024 * 1024, /* it must fit in the buffers of a stream */
	TOOL_SESSIONS_MAX = 8,
};

/* Each comment lists a message's body and then, after a semicolon, its descriptors. */
enum tool_message {
	/* Between a bridge and its launcher. */
	TO_BRIDGE_BEGIN = 1, /* the timeout in eight bytes; the channel from the workers */
	FROM_BRIDGE_START,   /* no body; the tool's three standard descriptors, and a channel */

	/* On that channel, from the tool's run. The tool is killed when the bridge closes it. */
	TO_SESSION_PLACEHOLDER,
	TO_SESSION_READY,  /* every placeholder has been sent, and the tool starts next */
	TO_SESSION_STATUS, /* the run's exit status in one byte */
};
