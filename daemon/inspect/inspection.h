/*
 * An inspection reads a request to learn what the call does. Each kind of entry has one inspector,
 * whose other half is described in policy/inspect/inspector_spec.h. The worker and `explain` both
 * run inspectors through this header.
 */
#pragma once

#include "broker/filter.h"
#include "daemon/inspect/json/json_pass.h"
#include "daemon/wire/http/message.h"
#include "daemon/wire/http/refusal.h"
#include "daemon/wire/progress.h"
#include "policy/inspect/intent.h"
#include "policy/policy.h"

/*
 * One inspector's work on one call. Set the first five members and `next`, and zero the rest.
 * Pointers are borrowed. The inspections of a call form a list and share one reading of its body,
 * so the functions that drive them take the first. Call inspection_release() at the end.
 */
struct inspection {
	enum intent_kind kind;
	const struct sandbox *sandbox; /* the owner updates it after a reload */
	const struct message *request;
	const struct target *target;
	struct arena *arena; /* the call's */
	struct inspection *next;
	struct json_listener *listener; /* optional, for the first: it joins the pass if `reads_json` */

	struct intent intent; /* the inspector adds the acts */
	void *state;          /* the inspector's own, in the arena */
	size_t held;          /* the inspector's heap memory, if a sandbox can make that large */
	bool drains;          /* the client reads no refusal until it has sent the whole body */

	/* Counts of the body's bytes as they were sent. Only the first inspection has them. */
	size_t taken;
	size_t cleared; /* an origin that has only these bytes has no whole document */

	/* Only the first inspection has these too. */
	size_t decoded;  /* how many bytes are read, after decompression */
	bool reads_json; /* the whole body goes through the JSON pass; known after the first step */

	/* Private. */
	bool has_begun, is_done;
	struct body_reader *reader;
};

/* A refusal that an inspector may reword. */
struct inspection_refusal {
	enum reason reason;
	const char *id;               /* the audit record's id */
	struct refusal_answer answer; /* the usual answer, unless inspection_reword() replaces it */
};

/* Filters for the answer, and for the client's messages after an upgrade. Either may be NULL. */
struct answer_filters {
	struct filter *to_client, *to_origin;
};

/*
 * The callbacks of one inspector. All but `begin` and `finish` may be NULL. No call may take much
 * over 50 microseconds, whatever the body. The first three return PARSE_DONE once every act is
 * added, and are then not called again. With PARSE_INVALID they set `failure`.
 */
struct inspector {
	/* Judges the head. To read the body as JSON, it adds a listener to inspection_json(). */
	enum progress (*begin)(struct inspection *inspection, struct failure *failure);

	/* Receives the next piece of the decompressed body, of up to 16 KiB. */
	enum progress (*read)(struct inspection *inspection, struct slice piece,
	                      struct failure *failure);

	/*
	 * The body has ended. If there is a listener, the body was either empty or a document with one
	 * meaning. With PARSE_INCOMPLETE this is called again, for the next step of its work.
	 */
	enum progress (*finish)(struct inspection *inspection, struct failure *failure);

	/* For the first inspector, if the reading has failed. `state` may still be NULL. */
	void (*amend_failure)(struct inspection *inspection, struct failure *failure);

	/* Frees what the reading needed. The callbacks below may still follow. */
	void (*release)(struct inspection *inspection);

	/* After a reload, which has freed the old policy. False refuses the call. */
	bool (*review)(struct inspection *inspection, struct failure *failure);

	/* A long body may be passed on while it is read. Such an inspector's acts are never held. */
	bool streams;

	/*
	 * Whether this refusal must have the status 200, because the client would not show it
	 * otherwise.
	 */
	bool (*needs_success)(const struct inspection *inspection, enum reason reason);

	/* May reword a refusal that precedes the origin's answer, even if the reading failed. */
	void (*reword)(struct inspection *inspection, struct inspection_refusal *refusal);

	/* May change the copy of the head that is sent to the origin, allocating from `arena`. */
	void (*prepare)(struct inspection *inspection, struct message *request, struct arena *arena);

	/*
	 * Receives the answer's final head, or a 101, and may set filters. The call owns those filters,
	 * runs them before the broker's, and sends a filtered body without a length.
	 */
	bool (*receive)(struct inspection *inspection, const struct message *response,
	                struct answer_filters *filters, struct failure *failure);
};

#define DECLARE_INSPECTOR(KIND, name) extern const struct inspector name##_inspector;
INSPECTORS(DECLARE_INSPECTOR)

const struct inspector *inspection_inspector(const struct inspection *inspection);

/*
 * Returns the inspections of a call, in `model.arena`. The first is a copy of `model`. One follows
 * for each other kind of `only_checks` binding that covers the call, in the sandbox or an ancestor.
 */
struct inspection *inspection_list_new(struct inspection model);

enum inspection_result {
	INSPECTION_NEEDS_INPUT, /* all input is read */
	INSPECTION_HAS_MORE,    /* call again, even if no input is left */
	INSPECTION_DONE,        /* every inspector has added its acts, maybe before the body's end */
	INSPECTION_FAILED,
};

/*
 * Does a bounded step of work, and takes what it has read from the front of `*sent`. `is_whole`
 * says that the body ends with `*sent`. It must not be called after the last two results.
 */
MUST_USE enum inspection_result inspection_step(struct inspection *first, struct slice *sent,
                                                bool is_whole, struct failure *failure);

/* Takes all the steps for the whole body so far. Call it again only after PARSE_INCOMPLETE. */
MUST_USE enum progress inspection_read(struct inspection *first, struct slice sent, bool is_whole,
                                       struct failure *failure);

/* Whether each inspector that is still reading has `streams`. */
bool inspection_may_stream(const struct inspection *first);

/* The bytes of memory that the reading uses. Both of these take NULL too. */
size_t inspection_held(const struct inspection *first);
void inspection_release(struct inspection *first);

/* For an inspector's `begin`: the pass over the body as JSON, which all inspectors share. */
struct json_pass *inspection_json(struct inspection *inspection);

/* For inspectors. Like intent_add(), but sets `failure`. */
MUST_USE bool inspection_add(struct inspection *inspection, const struct act_kind *kind,
                             struct slice name, struct failure *failure);

static inline enum progress inspection_malformed(struct failure *failure, const char *cause)
{
	*failure = failure_of(REASON_MALFORMED, cause);
	return PARSE_INVALID;
}

/* Whether the entries let this act through, at once or with approval. */
bool inspection_permits(const struct inspection *inspection, const struct intent_act *act);

/* Replaces the answer's body with a copy of this one. */
void inspection_reword(struct inspection *inspection, struct inspection_refusal *refusal,
                       const char *content_type, struct slice body);
