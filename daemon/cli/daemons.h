/* Sends requests to the control socket of each daemon that runs on the state folder. */
#pragma once

#include "daemon/cli/command.h"

#include <jansson.h>

/* One daemon's answer. It is valid only during the callback. */
struct daemon_answer {
	struct slice text;
	json_t *json;
	const char *socket;
	void *context; /* copied from the request */
};

/* Returns an exit status. */
typedef int daemon_callback(const struct invocation *invocation,
                            const struct daemon_answer *answer);

/* A request borrows everything that it points to. */
struct daemon_request {
	const char *method, *path;
	struct slice body;
	const int *fds;
	size_t fd_count;
	daemon_callback *callback; /* or NULL */
	void *context;
	bool needs_no_daemon; /* the request succeeds even if no daemon is running */
};

/*
 * Sends the request to every daemon. Each successful answer goes to its callback, and each error is
 * printed. Returns the worst exit status, or STATUS_FAILED if no daemon is running. A daemon that
 * answers 421 counts as not running.
 */
MUST_USE int daemons_ask(const struct invocation *invocation, const struct daemon_request *request);

/*
 * Sends a GET of `path` to every daemon, and sets `*items` to the concatenation of the array `key`
 * of each answer. Each item gains its daemon's `socket`, so that it can be passed to daemon_ask().
 */
MUST_USE int daemons_collect(const struct invocation *invocation, const char *path, const char *key,
                             json_t **items);

/* The same, but it succeeds with an empty array if no daemon is running. */
MUST_USE int daemons_collect_if_any(const struct invocation *invocation, const char *path,
                                    const char *key, json_t **items);

/* Sets `*daemons` to an array with the status of each daemon. Fails only if none answers. */
MUST_USE int daemons_survey(const struct invocation *invocation, json_t **daemons);

/* Like daemons_ask(), but only to the daemon that an item of one of those arrays came from. */
MUST_USE int daemon_ask(const struct invocation *invocation, const json_t *daemon,
                        const struct daemon_request *request);

/* Prints an answer's `warnings` on standard error. */
void daemon_print_warnings(const struct daemon_answer *answer);

/* Prints an item, without its `socket`, as one line of JSON that is safe for a terminal. */
void daemon_print_json(const json_t *item);

/* Returns the first object in the array `items` whose member `key` is `value`, or NULL. */
const json_t *daemon_find(const json_t *items, const char *key, const char *value);

/* These return a member of an object, or "" and 0 if it is missing or has another type. */
const char *daemon_text(const json_t *object, const char *key);
long long daemon_number(const json_t *object, const char *key);
