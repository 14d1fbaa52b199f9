/*
 * Connects the user's terminal to the sandbox's pty. The sandbox never holds the user's terminal,
 * so it cannot inject input (TIOCSTI) or keep reading after the run has ended.
 */
#pragma once

#include "base/error.h"
#include "daemon/sandbox/run/pump.h"

#include <termios.h>

/* The zero value is closed. */
struct terminal {
	bool in_use;
	int outer, master;
	bool is_stdin; /* standard input is the terminal */
	/* Forward every key; false in a pipeline, which keeps the terminal's modes. */
	bool wants_raw;
	bool is_raw;
	struct termios saved;
	struct pump input, output;
	struct timer retry;
};

/*
 * Borrows `master`. Fills `standard` with the command's three standard descriptors: the pty where
 * ours is a terminal, and otherwise a copy of ours. The caller closes them, even after a failure.
 */
MUST_USE bool terminal_open(struct terminal *terminal, int master, int standard[3],
                            struct error *error);

void terminal_resize(const struct terminal *terminal);

/*
 * Whether all that the command has written so far has reached the user's terminal. Bytes that are
 * written there now are then unlikely to split a character or an escape sequence.
 */
bool terminal_is_drained(const struct terminal *terminal);

/* Pausing restores the terminal's modes. Resuming takes effect only in the foreground. */
void terminal_pause(struct terminal *terminal);
void terminal_resume(struct terminal *terminal);

/* Writes the remaining output, and restores the terminal's modes. */
void terminal_close(struct terminal *terminal);
