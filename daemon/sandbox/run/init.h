/*
 * The first process inside a sandbox. It starts the command when `run` says so, passes signals on,
 * reaps orphans, and ends with the command's status, which ends every other process there.
 */
#pragma once

/* The argument that makes the program this process. The host's sockets to allow follow it. */
#define ROLE_SANDBOX_INIT "--sandbox-init"

/* On CHILD_CHANNEL_FD. */
enum init_message {
	FROM_INIT_READY = 1, /* the network and mount namespaces, the master of a new pty */
	TO_INIT_START,       /* the three standard descriptors; a file of NUL-ended words, which are the
	                        variables, an empty word, and the command */
	TO_INIT_SIGNAL,      /* its number in one byte */
	FROM_INIT_STOPPED,
	TO_INIT_CONNECT,     /* a port on loopback in two bytes; each is answered, in order */
	FROM_INIT_CONNECTED, /* the socket */
	FROM_INIT_UNCONNECTED,
};

enum {
	RUN_FAILED = 125, /* keymoat itself */
	RUN_CANNOT_START = 126,
	RUN_NOT_FOUND = 127,
	RUN_SIGNALLED = 128, /* plus the signal's number */
};

_Noreturn void init_main(char *const *sockets);
