/*
 * Tells the user that a run has a request that awaits approval, even under a full-screen command:
 * by the terminal's bell, by a notification, and in tmux by a pane that asks about it.
 *
 * No answer is read from the command's own terminal, where the command controls what is shown and
 * can make the terminal send replies.
 */
#pragma once

#include "base/slice.h"
#include "daemon/sandbox/run/terminal.h"

#include <sys/types.h>

/* The strings are borrowed. */
struct alert_plan {
	const char *sandbox, *run, *state;
	const char *path; /* a PATH without the folders that the sandbox can write */
};

struct alert {
	struct alert_plan plan;
	const struct terminal *terminal;
	char text[512]; /* of the alert that is due, or empty */
	unsigned delays;
	struct timer timer;
	pid_t notify_send, tmux; /* children that have not been reaped, or 0 */
	int pane_file;           /* where tmux wrote the pid of the pane's process, or -1 */
};

void alert_open(struct alert *alert, struct alert_plan plan, const struct terminal *terminal);

/* `host` is that of a held call, or empty. Alerts that come close together are joined into one. */
void alert_raise(struct alert *alert, struct slice host);

void alert_close(struct alert *alert);

/*
 * Gives the user a warning in ways that a full-screen command cannot draw over. It blocks. The
 * sandbox must have chosen no part of `text`, and `path` is as in the plan.
 */
void alert_announce(const char *text, const char *path);
