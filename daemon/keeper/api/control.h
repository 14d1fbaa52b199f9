/*
 * The control socket: JSON over HTTP/1.1, one request a connection, for the daemon's own user and
 * root. A request may bring descriptors. Each daemon has one in the state's control folder.
 */
#pragma once

#include "daemon/api/routes.h"
#include "daemon/io/acceptor.h"
#include "daemon/io/rights.h"
#include "daemon/io/stream.h"
#include "daemon/keeper/workers/workers.h"

/* Part of `struct keeper`. The zero value is closed. */
struct control {
	char *path;
	char *link; /* NULL unless it is published */
	struct acceptor acceptor;
	struct list requests;
};

/* What a route keeps while it works toward its answer. It is freed with the request. */
struct control_job {
	void (*free)(struct control_job *job);
};

struct control_request {
	struct keeper *keeper;
	const char *user;

	/* These last until api_route() returns. */
	struct slice id;    /* the segment of the path that the route leaves open */
	struct slice query; /* with its question mark */
	struct slice body;
	struct json_t *json; /* the body, once api_unpack() has read it */
	int fds[RIGHTS_MAX];
	size_t fd_count;

	int fd; /* while the request is read; then the stream has it */
	struct watch reading;
	struct buffer in;
	struct stream stream;
	struct task task;
	struct timer deadline;
	struct link link;

	struct sync_waiter sync; /* for a route that answers once the workers have its change */
	char *pending;           /* its answer, if that is known already */
	struct control_job *job; /* or NULL */
};

MUST_USE bool control_open(struct control *control, const char *state_path, struct error *error);

/* Points control.sock in the state folder at it, for clients that want one fixed path. */
MUST_USE bool control_publish(struct control *control, const char *state_path, struct error *error);

void control_close(struct control *control);

/* One of these three, once for each request. */
void control_answer(struct control_request *request, unsigned status, struct slice json);

/* Answers with 200, once every worker has every change so far. */
void control_answer_synced(struct control_request *request, struct slice json);

void control_answer_error(struct control_request *request, unsigned status, const char *code,
                          const char *message);
