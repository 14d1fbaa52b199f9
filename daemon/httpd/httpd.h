/*
 * A small HTTP/1.1 server, for the control API, the metrics and the console. A connection carries
 * one request. All callbacks run from the loop, except that httpd_close() also calls `release`.
 */
#pragma once

#include "daemon/io/rights.h"
#include "daemon/io/stream.h"
#include "daemon/wire/http1/http1_head.h"

struct httpd_request {
	struct httpd *httpd;
	bool omits_body; /* set it to answer a HEAD request */

	/* These last until `serve` returns. */
	struct slice body;
	bool is_body_unread; /* the body is chunked, or longer than `body_max` */
	int fds[RIGHTS_MAX]; /* the descriptors that came with the request */
	size_t fd_count;

	int fd; /* until the request has been read; then -1, and `stream` has the socket */
	struct watch reading;
	struct buffer in;
	struct http1_scan scan;
	struct stream stream;
	struct task task;
	struct timer deadline;
	struct link link;
};

struct httpd_options {
	size_t request_size; /* of the owner's structure, which starts with a `struct httpd_request` */
	size_t connections_max;
	bool evicts_oldest;   /* at that limit; otherwise the new connection is closed */
	size_t protected_max; /* see httpd_protect() */
	int64_t timeout;      /* for a connection's whole life */
	size_t body_max;
	bool takes_descriptors;

	/* Whether to keep a new connection. May be NULL. */
	bool (*accepts)(int fd);
	/* One of these two runs for each request, and leads to httpd_respond(), now or later. */
	void (*serve)(struct httpd_request *request, const struct message *head);
	void (*refuse_malformed)(struct httpd_request *request, const char *cause);
	/* The request is about to be freed, whether or not it was answered. */
	void (*release)(struct httpd_request *request);
};

/* Set `options`, and zero the rest. */
struct httpd {
	const struct httpd_options *options;
	struct list listeners;
	struct list requests, protected_requests; /* oldest first */
};

/* Takes over a listening socket. */
void httpd_listen(struct httpd *httpd, int fd);

/* Closes the listening sockets, and goes on serving the open connections. */
void httpd_stop_listening(struct httpd *httpd);

/* Closes the listening sockets and every connection. */
void httpd_close(struct httpd *httpd);

/*
 * Keeps new connections from evicting this request, whose client has proved who it is. If
 * `protected_max` requests are protected already, the oldest of them is closed.
 */
void httpd_protect(struct httpd_request *request);

/* Adds Content-Length to the fields, and closes the connection once the response is sent. */
void httpd_respond(struct httpd_request *request, unsigned status, struct fields fields,
                   struct slice body);
