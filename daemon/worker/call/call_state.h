/* The state of a call, which only the files in this folder see. */
#pragma once

#include "daemon/inspect/inspection.h"
#include "daemon/inspect/packages/selection.h"
#include "daemon/wire/websocket/websocket_frames.h"
#include "daemon/worker/admission/admission.h"
#include "daemon/worker/call/leaks_state.h"
#include "daemon/worker/call/metering.h"
#include "daemon/worker/call/side.h"
#include "daemon/worker/client/client.h"
#include "daemon/worker/secrets/call_secrets.h"

enum {
	REPLAY_MAX = 64 * 1024, /* the most of a body that is kept only to be sent again */
	/* The most that one sandbox's calls may make a worker hold at once. */
	HELD_BY_ONE_MAX = 16 * HELD_BODY_MAX,
};

/*
 * A call goes through these in order, and skips those that it does not need. The one way back is a
 * retry, from CALL_SENDING to CALL_CONNECTING.
 */
enum call_state {
	CALL_NEW,
	CALL_INTERNAL,          /* keymoat.internal answers it, and nothing leaves */
	CALL_INSPECTING,        /* an inspector needs more of the body */
	CALL_PREVIEWING,        /* it is held, and the start of the body is read to be shown */
	CALL_AWAITING_APPROVAL, /* the operator has been asked */
	CALL_LOOKING_UP,        /* it needs the ages of a package's versions */
	CALL_HOLDING_BODY,      /* the whole body is needed, to check it for credentials or sign it */
	CALL_SEARCHING,         /* the body so far is being searched for leaked secrets */
	CALL_INDEXING,          /* the held body is being searched for secrets' places */
	CALL_GUARDING,          /* the body so far is being checked for foreign credentials */
	CALL_RECORDING,         /* its record is not in the file yet */
	CALL_METERING,          /* the body so far is being read to count its tokens */
	CALL_AWAITING_KEY,      /* the keeper derives an AWS signing key */
	CALL_CONNECTING,
	CALL_SENDING,   /* the origin has the request's head, and the client has no final head yet */
	CALL_ANSWERING, /* the client has the final head, so a failure can only cut the call */
	CALL_UPGRADED,  /* the client has a 101, and both bodies are WebSocket frames */
	CALL_DRAINING,  /* it was refused before its record, but its client must first send the rest */
	CALL_OVER,      /* the sides are detached, and the memory lasts until the end of the turn */
};

/* The request's body moves independently of the state: an origin may answer before it is whole. */
enum request_state {
	REQUEST_ARRIVING,
	REQUEST_RECEIVED, /* the client has sent all of it */
	REQUEST_SENT,     /* the origin's side has been given all of it */
};

/* What a call to a registry shares with its lookup (call_lookup.h). It is in the call's arena. */
struct call_packages {
	struct package_route route;
	struct selection selection; /* its releases are NULL until the ages are needed */
	bool is_filtered;
	bool needs_lookup;  /* the releases are still to be asked for */
	unsigned status;    /* of the lookup's answer, or 0 */
	const char *reason; /* why keymoat refused the lookup or failed to make it, or NULL */
};

struct call {
	struct arena arena;
	enum call_state state;
	enum request_state request_state;
	struct client *client;
	struct side *front, *back; /* the client's side and the origin's */
	struct message request;
	struct admission admission;
	struct inspection *inspections;  /* the first is that of the entry that binds the call */
	struct metering *metering;       /* NULL unless a call to a model is under way */
	struct metering *early_metering; /* listens to the inspection, and then becomes `metering` */
	struct call_secrets secrets;
	struct call_leaks leaks;
	struct body_filters filters;
	struct pool_request connection;
	unsigned retries;
	struct timer timer;
	int64_t last_progress;

	struct buffer kept;  /* the request's body so far; `overflowed` if it cannot be sent again */
	struct slice unread; /* in CALL_GUARDING and CALL_METERING, the end of `kept` that is left */
	bool is_behind;      /* the inspectors have work left on `kept`, so the client waits */
	bool is_previewed;   /* no more of the body is awaited before the operator is asked */
	bool streams;        /* the inspectors go on reading while the body is passed on */
	struct slice unsent; /* the end of `kept` that the origin must be given before `queued` */
	struct swapped_body *swapped; /* if set, `unsent` is each of its pieces in turn */
	size_t pieces_taken;
	struct buffer queued;      /* bytes that wait for room on the origin's side */
	struct tenant *counted_by; /* the tenant whose `calls` and `held_bytes` include this call */
	size_t counted_bytes;

	struct call_packages *packages;  /* NULL unless the call asks a registry for a package */
	struct side lookup;              /* in CALL_LOOKING_UP, the client's side of the lookup */
	const struct origin *own_origin; /* set only if the call is a lookup, which has no tunnel */

	struct refusal_answer *refusal;    /* in CALL_DRAINING, what the client will be told */
	struct approval_waiter filing;     /* in CALL_INTERNAL, for a request for a rule */
	bool follows_frames;               /* in CALL_UPGRADED, whether `frames_to_client` is current */
	struct frames frames_to_client;    /* shows where a close frame can be put in */
	struct task resumption;            /* takes the next steps of work on a body that was paused */
	struct response_end *response_end; /* set if the origin is done while a filter is paused */
	struct failure *filter_failure;    /* set by a filter that can say more than its reason */
	struct task disposal;
};

static inline bool call_is_answered(const struct call *call)
{
	return call->state == CALL_ANSWERING || call->state == CALL_UPGRADED;
}

static inline bool call_is_received(const struct call *call)
{
	return call->request_state != REQUEST_ARRIVING;
}

/* Whether the call takes the request's body for itself, instead of passing it to an origin. */
static inline bool call_takes_body(const struct call *call)
{
	return call->state == CALL_INTERNAL || call->state == CALL_INSPECTING ||
	       call->state == CALL_PREVIEWING || call->state == CALL_HOLDING_BODY ||
	       call->state == CALL_DRAINING;
}

static inline bool call_has_queued(const struct call *call)
{
	return call->unsent.length || buffer_length(&call->queued);
}

/* Schedules call_resume() in the sandbox's time share. */
void call_resume_later(struct call *call);

/* Restarts the timer, because bytes have moved to or from the origin. */
void call_note_progress(struct call *call);

/* Restarts the timer for the next piece of a body that the call keeps. */
void call_await_body(struct call *call);

/* Sends "100 Continue", if the client waits for that. */
void call_send_continue(struct call *call);

/* Updates the sandbox's count of held bytes with what the call holds now. */
void call_count_held(struct call *call);

/* As call_count_held(), and false if the sandbox is then over its limit. */
MUST_USE bool call_may_hold(struct call *call, struct failure *failure);

/* Charges the rest of a model's tokens. Call it before the record ends. */
void call_end_metering(struct call *call, bool is_whole);

/* Lets go of the side at `*held`, if there is one, and tells it how the call ended. */
void call_detach(struct side **held, enum ending ending);
