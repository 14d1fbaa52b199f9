/*
 * Reading what a call does from its request. One inspector serves each kind of binding, and the
 * table in inspection.c lists them. The worker and `explain` both drive them through this header.
 */
#pragma once

#include "broker/filter.h"
#include "daemon/wire/http/message.h"
#include "daemon/wire/http/refusal.h"
#include "daemon/wire/progress.h"
#include "policy/inspect/intent.h"
#include "policy/policy.h"

/* Set the first five, which are borrowed, and zero the rest. Ends with inspection_release(). */
struct inspection {
	enum intent_kind kind;
	const struct sandbox *sandbox; /* a reload renews it */
	const struct message *request;
	const struct target *target;
	struct arena *arena; /* the call's */

	struct intent intent; /* the inspector adds the acts */
	void *state;          /* the inspector's own, in the arena */
	bool drains;          /* its client reads no refusal until it has sent the whole body */
	bool has_begun;
	struct decoding *decoding;
};

/* A refusal, as an inspector may word it anew. */
struct inspection_refusal {
	enum reason reason;
	const char *id;               /* of the record */
	struct refusal_answer answer; /* the usual one, until inspection_reword() */
};

/* What an answer, and after an upgrade the client's messages, pass through. NULL for nothing. */
struct answer_filters {
	struct filter *to_client, *to_origin;
};

/* All but `read` may be NULL. */
struct inspector {
	/*
	 * Is given the body so far, decompressed: first nothing, then all of it again each
	 * time that it has grown, up to HELD_BODY_MAX. The bytes move between calls. It may be done at
	 * any point, and the rest of the body then streams. PARSE_INVALID comes with a failure, and
	 * PARSE_INCOMPLETE for a whole body refuses it as cut short.
	 */
	enum progress (*read)(struct inspection *inspection, struct slice body, bool is_whole,
	                      struct failure *failure);

	/* Whether the client shows this refusal only if its status is 200, which it then gets. */
	bool (*needs_success)(const struct inspection *inspection, enum reason reason);

	/* Sees each refusal before the origin's answer, also one of a call that it could not read. */
	void (*reword)(struct inspection *inspection, struct inspection_refusal *refusal);

	/* May change the copy of the head that the origin is sent, in `arena`. */
	void (*prepare)(struct inspection *inspection, struct message *request, struct arena *arena);

	/*
	 * Sees the final head, or a 101. The call owns the filters that it sets, runs them before the
	 * broker's, and sends a filtered body without its length.
	 */
	bool (*receive)(struct inspection *inspection, const struct message *response,
	                struct answer_filters *filters, struct failure *failure);
};

#define DECLARE_INSPECTOR(KIND, name) extern const struct inspector name##_inspector;
INSPECTORS(DECLARE_INSPECTOR)

const struct inspector *inspection_inspector(const struct inspection *inspection);

/* Runs the inspector on the body so far, as it was sent. Call it no more once it has an outcome. */
MUST_USE enum progress inspection_read(struct inspection *inspection, struct slice sent,
                                       bool is_whole, struct failure *failure);

/* The bytes that it holds beside the body as it was sent. */
size_t inspection_held(const struct inspection *inspection);

void inspection_release(struct inspection *inspection);

/* For inspectors. As intent_add(), with the failure. */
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
