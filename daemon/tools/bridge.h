/*
 * A bridge is a confined process between the worker and one tool. It takes the messages that the
 * worker has allowed to the tool's standard input, and takes the tool's output back without its
 * placeholders. It ends when no worker can reach it any more. See protocol.h.
 */
#pragma once

/* Returns the exit status. */
int tool_bridge_main(void);
