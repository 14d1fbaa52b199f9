/* A connection to the console, which carries one request. No request has a body. */
#pragma once

#include "daemon/console/api_call.h"
#include "daemon/wire/http1/http1_head.h"

struct visit;

/* Must end in visit_answer(), visit_refuse() or visit_relay(). */
typedef void visit_callback(struct visit *visit, const struct message *request);

struct visits {
	visit_callback *asked;
	struct list strangers, admitted; /* oldest first */
};

struct visit {
	struct visits *all;
	struct link link;
	struct stream stream;
	struct task task;
	struct timer deadline;
	struct http1_scan scan;
	struct relay relay;
	bool was_read;
};

/* Takes over `fd`. */
void visits_add(struct visits *visits, int fd);
void visits_close(struct visits *visits);

/* From then on, no number of strangers can push it out. */
void visit_admit(struct visit *visit);

void visit_answer(struct visit *visit, unsigned status, const char *type, struct slice body);
void visit_answer_json(struct visit *visit, const struct buffer *json);
void visit_refuse(struct visit *visit, unsigned status, const char *message);

/* Answers with what the daemon does. */
void visit_relay(struct visit *visit, const struct relay_request *request);
