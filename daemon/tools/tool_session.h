/* A bridge's state for one running copy of its tool, and for the client that opened it. */
#pragma once

#include "base/arena.h"
#include "daemon/io/channel.h"
#include "daemon/io/stream.h"

struct tool_output {
	struct stream stream;
	size_t searched; /* for lines_take() */
};

struct tool_session {
	struct link link;
	char id[33];
	struct stream client, input;
	struct tool_output output, errors;
	struct channel run;

	struct arena arena;
	struct buffer placeholders; /* of struct slice */
	struct scanner *scanner;    /* for those; NULL if there are none */
	int status;                 /* of the tool's run; -1 until it is known */
	bool is_ready;              /* no placeholder is to come, so the tool's output may be read */
	bool is_ending;             /* the client has gone, or has been told the end */
	size_t lines_unprompted;    /* on standard output, since the client's last message */

	struct task task, disposal;
	struct timer timer;
	void (*closed)(struct list *sessions);
	struct list *sessions;
};

/*
 * Asks the launcher to start the tool, and joins `sessions`. On success it takes over `*client`,
 * and the caller writes the response's head. The session frees itself, and then calls `closed`.
 */
MUST_USE struct tool_session *tool_session_open(struct list *sessions, struct channel *launcher,
                                                int *client, void (*closed)(struct list *sessions));

/* Returns false if the tool has left too much of its input unread. */
MUST_USE bool tool_session_send(struct tool_session *session, struct slice message);
