/*
 * The first process (PID 1) of a sandbox. It starts the command when `run` says so, forwards
 * signals and reaps orphans. It exits with the command's status, and the kernel then kills every
 * other process in the sandbox.
 */
#pragma once

/* The argument that starts keymoat in this role. The paths of the allowed host sockets follow. */
#define ROLE_SANDBOX_INIT "--sandbox-init"

/* The messages on CHILD_CHANNEL_FD. Each comment says what the message carries. */
enum init_message {
	FROM_INIT_READY = 1, /* the network and mount namespaces, the master of a new pty, a pidfd */
	TO_INIT_START,  /* the three standard descriptors, and the file from jail_command_export() */
	TO_INIT_SIGNAL, /* its number in one byte */
	FROM_INIT_STOPPED,
	TO_INIT_CONNECT,     /* a port on loopback in two bytes; each is answered, in order */
	FROM_INIT_CONNECTED, /* the socket */
	FROM_INIT_UNCONNECTED,
};

enum {
	RUN_TIMED_OUT = 124,
	RUN_FAILED = 125, /* keymoat itself failed */
	RUN_CANNOT_START = 126,
	RUN_NOT_FOUND = 127,
	RUN_SIGNALLED = 128, /* plus the signal's number */
};

_Noreturn void init_main(char *const *sockets);
