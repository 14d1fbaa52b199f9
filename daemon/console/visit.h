/* A connection to the console, which carries one request. No request has a body. */
#pragma once

#include "daemon/console/api_call.h"
#include "daemon/wire/http1/http1_head.h"

struct visit;

/* Must end in visit_answer(), visit_refuse() or visit_api_call(). */
typedef void visit_callback(struct visit *visit, const struct message *request);

struct visits {
	visit_callback *asked;
	struct list unidentified, admitted; /* oldest first */
};

struct visit {
	struct visits *all;
	struct link link;
	struct stream stream;
	struct task task;
	struct timer deadline;
	struct http1_scan scan;
	struct api_call api_call;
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
void visit_api_call(struct visit *visit, const struct api_call_request *request);
