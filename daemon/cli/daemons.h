/* Speaks to the daemons that run on a state folder, over their control sockets. */
#pragma once

#include "daemon/cli/command.h"

#include <jansson.h>

/* One daemon's answer. Borrowed for the call. */
struct daemon_answer {
	unsigned status;
	struct slice text;
	json_t *json;
	const char *socket;
	void *context; /* the request's */
};

/* Returns an exit status. */
typedef int daemon_callback(const struct invocation *invocation,
                            const struct daemon_answer *answer);

/* All is borrowed. */
struct daemon_request {
	const char *method, *path;
	struct slice body;
	const int *fds;
	size_t fd_count;
	daemon_callback *callback; /* or NULL */
	void *context;
	bool needs_no_daemon; /* then it is no failure that none runs */
};

/*
 * Sends the request to each, and gives `callback` each answer of success. It prints the others.
 * The result is the worst exit status, and STATUS_FAILED if no daemon runs. One that answers 421
 * counts as absent.
 */
MUST_USE int daemons_ask(const struct invocation *invocation, const char *method, const char *path,
                         daemon_callback *callback);

/* The same for any request. */
MUST_USE int daemons_send(const struct invocation *invocation,
                          const struct daemon_request *request);

/*
 * Sends a GET of `path` to every daemon, and sets `*items` to the concatenation of the array `key`
 * of each answer. Each item gains its daemon's `socket`, so that it can be passed to daemon_ask().
 */
MUST_USE int daemons_collect(const struct invocation *invocation, const char *path, const char *key,
                             json_t **items);

/* Sets `*daemons` to an array of the status of each that answers. It fails if none does. */
MUST_USE int daemons_survey(const struct invocation *invocation, json_t **daemons);

/* As daemons_ask(), for one item of that array. */
MUST_USE int daemon_ask(const struct invocation *invocation, const json_t *daemon,
                        const struct daemon_request *request);

/* Prints an answer's `warnings` on standard error. */
void daemon_print_warnings(const struct daemon_answer *answer);

/* Prints an item, without its `socket`, as one line of JSON that is safe for a terminal. */
void daemon_print_json(const json_t *item);

/* Returns the first object in the array `items` whose member `key` is `value`, or NULL. */
const json_t *daemon_find(const json_t *items, const char *key, const char *value);

/* A member of an object, or "" and 0 if it has none of that type. */
const char *daemon_text(const json_t *object, const char *key);
long long daemon_number(const json_t *object, const char *key);
