/*
 * What call.c, which takes a call to its origin, shares with call_pass.c, which moves its
 * bodies.
 */
#pragma once

#include "daemon/wire/websocket/websocket_frames.h"
#include "daemon/worker/admission/admission.h"
#include "daemon/worker/call/call.h"
#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/metering.h"
#include "daemon/worker/secrets/call_secrets.h"

enum {
	REPLAY_MAX = 64 * 1024 /* of a body that is kept only to be sent again */
};

struct call {
	struct arena arena;
	struct client *client;
	struct side *front, *back; /* the client's side and the origin's */
	struct message request;
	struct target target;
	struct verdict verdict;
	struct admission admission;
	struct call_inspection *inspection; /* NULL unless an entry binds it */
	struct metering *metering;          /* NULL unless it is a call to a model, and under way */
	struct call_secrets secrets;
	struct call_log log;
	struct pool_request connection;
	struct timer timer;
	int64_t last_progress;
	bool holds_body;   /* all of it is gathered before the call is recorded */
	bool request_done; /* the client has sent all of it */
	bool request_sent; /* the origin's side has been given all of it */
	bool answered, upgraded;
	bool follows_frames; /* of a WebSocket whose messages are read, so that it can be closed */
	struct frames frames_to_client;
	unsigned retries;
	struct buffer kept;   /* the body so far; `overflowed` if it cannot be sent again */
	struct buffer queued; /* for the origin, as it has room */
	struct tenant *counted_by;
	size_t counted_bytes;
	struct task disposal;
};

extern const struct failure held_body_too_large;

void call_refuse(struct call *call, enum reason reason);
void call_answer(struct call *call, struct message response, struct slice body);
void call_finish(struct call *call, enum ending for_client, enum ending for_origin);
void call_note_progress(struct call *call);

/* Counts what the call holds now toward its sandbox's limit. */
MUST_USE bool call_may_hold(struct call *call, struct failure *failure);

/* Charges a call that is about to be recorded: one request, its head, and its body so far. */
MUST_USE bool call_pay_admission(struct call *call, struct failure *failure);

/* Charges a piece of a body, and cuts it to what could be paid for. False if it had to. */
MUST_USE bool call_pay_body(struct call *call, enum limit limit, struct slice *data,
                            struct failure *failure);
MUST_USE bool call_pay_trailers(struct call *call, const struct fields *trailers,
                                struct failure *failure);

/* Charges the rest of a model's tokens. It must come before the record ends. */
void call_pay_model(struct call *call, bool is_whole);

/* Tells a client that waits for leave to send its body. */
void call_consent(struct call *call);

/* The next step once the verdict rests on all the facts. */
void call_proceed(struct call *call);

/* The next step once the head, or the held body, is whole. */
void call_record(struct call *call);

/*
 * Gives the origin's side what is queued, as far as it has room, and then the end if that has
 * come.
 */
void call_send_queued(struct call *call, const struct fields *trailers);
