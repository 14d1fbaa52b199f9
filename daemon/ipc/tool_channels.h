/*
 * The channels to the bridges of a run's tools. The keeper holds them for its workers. A worker
 * connects to a bridge by sending it one end of a new socket pair, so a bridge has no address that
 * another process could dial.
 */
#pragma once

#include "policy/sandboxes/tool.h"

/* The only message on such a channel. It carries the socket. */
enum {
	TO_BRIDGE_CONNECTION = 1
};

/* The zero value has none. */
struct tool_channels {
	struct tool_channel {
		char name[TOOL_NAME_MAX + 1];
		int fd;
	} items[SANDBOX_TOOLS_MAX];
	size_t count;
};

/* Takes over `*fd`, unless there is no room or the name is too long. */
MUST_USE bool tool_channels_add(struct tool_channels *channels, struct slice name, int *fd);

/* Returns a borrowed descriptor, or -1. */
int tool_channels_find(const struct tool_channels *channels, struct slice name);

void tool_channels_close(struct tool_channels *channels);
