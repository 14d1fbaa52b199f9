/*
 * An inspection reads a request to learn what the call does. Each kind of entry has one inspector,
 * whose other half is described in policy/inspect/inspector_spec.h. The worker and `explain` both
 * run inspectors through this header.
 */
#pragma once

#include "broker/filter.h"
#include "daemon/wire/http/message.h"
#include "daemon/wire/http/refusal.h"
#include "daemon/wire/progress.h"
#include "policy/inspect/intent.h"
#include "policy/policy.h"

/*
 * Set the first five members, and zero the rest. Pointers are borrowed. Call inspection_release()
 * at the end.
 */
struct inspection {
	enum intent_kind kind;
	const struct sandbox *sandbox; /* the owner updates it after a reload */
	const struct message *request;
	const struct target *target;
	struct arena *arena; /* the call's */

	struct intent intent; /* the inspector adds the acts */
	void *state;          /* the inspector's own, in the arena */
	bool drains;          /* the client reads no refusal until it has sent the whole body */
	bool has_begun;
	struct decoding *decoding;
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

/* The callbacks of one inspector. All but `read` may be NULL. */
struct inspector {
	/*
	 * Receives the decompressed body so far: first an empty one, then all of it again each time
	 * that it has grown, up to HELD_BODY_MAX. The bytes move in memory between calls. It may return
	 * PARSE_DONE at any point, and the rest of the body is then streamed. With PARSE_INVALID it
	 * sets `failure`. PARSE_INCOMPLETE for a whole body refuses the body as cut short.
	 */
	enum progress (*read)(struct inspection *inspection, struct slice body, bool is_whole,
	                      struct failure *failure);

	/*
	 * Whether this refusal must have the status 200, because the client would not show it
	 * otherwise.
	 */
	bool (*needs_success)(const struct inspection *inspection, enum reason reason);

	/* May reword a refusal that precedes the origin's answer, even if `read` failed. */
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
 * Runs the inspector on the body so far, as it was sent. Call it again only after PARSE_INCOMPLETE.
 */
MUST_USE enum progress inspection_read(struct inspection *inspection, struct slice sent,
                                       bool is_whole, struct failure *failure);

/* Returns the bytes of memory that the inspection uses for decompressing. */
size_t inspection_held(const struct inspection *inspection);

void inspection_release(struct inspection *inspection);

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
