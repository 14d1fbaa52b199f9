/*
 * Joins the user's terminal to the sandbox's pty. The sandbox never holds the user's, so it cannot
 * type into it (TIOCSTI) or read from it once it has ended.
 */
#pragma once

#include "base/error.h"
#include "daemon/sandbox/run/pump.h"

#include <termios.h>

/* The zero value is closed. */
struct terminal {
	bool in_use;
	int outer, master;
	bool is_stdin;  /* standard input is the terminal */
	bool wants_raw; /* every key goes inside; in a pipeline the terminal stays as it is */
	bool is_raw;
	struct termios saved;
	struct pump input, output;
	struct timer retry;
};

/*
 * Borrows `master`. Fills `standard` with the command's three descriptors, which the caller
 * closes, also after a failure: the pty for each of ours that is a terminal, else a copy.
 */
MUST_USE bool terminal_open(struct terminal *terminal, int master, int standard[3],
                            struct error *error);

void terminal_resize(const struct terminal *terminal);

/* Gives the terminal back for a while, and takes it again once we are in the foreground. */
void terminal_pause(struct terminal *terminal);
void terminal_resume(struct terminal *terminal);

/* Shows the output that is left, and gives the terminal back. */
void terminal_close(struct terminal *terminal);
