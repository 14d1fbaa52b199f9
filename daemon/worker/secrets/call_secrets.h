/*
 * Handles the secrets of one call: checks the request for foreign credentials, swaps placeholders
 * for values, signs, and scrubs the response. A call uses these functions in the order given here.
 */
#pragma once

#include "broker/filter.h"
#include "broker/swap/swap.h"
#include "daemon/wire/http/message.h"
#include "daemon/worker/core/tenant.h"
#include "daemon/worker/secrets/held_answer.h"
#include "daemon/worker/secrets/scanners.h"
#include "daemon/worker/secrets/signing.h"

/* Set the first four, which are borrowed and are renewed in place by a reload. Zero the rest. */
struct call_secrets {
	struct scanners *scanners;
	const struct tenant *tenant;
	const struct permit *permit;
	struct body_filters *filters; /* the guard, the swap, signing and scrubbing are added here */

	struct swap_plan plan;
	struct signing signing;
	struct filter *guard;      /* from the plan until call_secrets_guard() is done, or NULL */
	bool holds_body;           /* what call_secrets_needs_body() said */
	enum place_kind body_kind; /* the format of a held body */
	struct body_index *index;  /* of a held form or JSON body, or NULL */
	bool bars_cookies, reads_messages;
	bool is_metered;         /* the call sets it: metering needs an answer that can be decoded */
	struct scanner *scanner; /* NULL on a host with no secret */
	size_t scanner_bytes;    /* the scanner's size if it was made for this call alone, else 0 */
	bool scrubbed;
	struct held_answer answer;
};

/* Whether the whole of the request's body must be gathered before call_secrets_plan(). */
bool call_secrets_needs_body(struct call_secrets *secrets, const struct message *request);

/*
 * If the held body may have a secret's place, sets `index`, which lives in `arena` and borrows the
 * body. Call this again if there is a reload before call_secrets_plan().
 */
void call_secrets_begin_index(struct call_secrets *secrets, struct slice body, struct arena *arena);

/* Takes a step of `index`. `*has_more` says to call it again. */
MUST_USE bool call_secrets_index(struct call_secrets *secrets, bool *has_more,
                                 struct failure *failure);

/*
 * Decides which secrets the call is given, or refuses it. `gathered` is as much of the body as has
 * come. The plan lives in `arena`.
 */
MUST_USE bool call_secrets_plan(struct call_secrets *secrets, const struct message *request,
                                struct slice gathered, struct arena *arena,
                                struct failure *failure);

/*
 * Checks a step of the gathered body for foreign credentials, and takes it from the front of
 * `*rest`. Call it for as long as `guard` is set. Unless `is_whole`, a filter checks what follows.
 */
MUST_USE bool call_secrets_guard(struct call_secrets *secrets, struct slice *rest, bool is_whole,
                                 struct failure *failure);

/* Refuses a request whose trailers hold a foreign credential, since some servers merge them. */
MUST_USE bool call_secrets_check_trailers(const struct call_secrets *secrets,
                                          const struct fields *trailers, struct failure *failure);

/* After a reload: whether the call may still have every secret in its plan. */
MUST_USE bool call_secrets_is_permitted(const struct call_secrets *secrets);

/* What broker/capture needs to seal and open this sandbox's captured tokens. */
struct capture_context call_secrets_capture_context(const struct call_secrets *secrets);

/*
 * Turns a copy of the request, and its held body, into what the origin is sent. This is the only
 * place where a secret's value enters a head, and it runs after the origin is verified. The changed
 * parts live in `arena`, and `*swapped` must be zero. It runs again for a retry.
 */
MUST_USE bool call_secrets_prepare(struct call_secrets *secrets, struct message *request,
                                   struct slice body, struct swapped_body *swapped,
                                   struct arena *arena, struct failure *failure);

/* Scrubs a copy of a response's head. For a final head, also adds the filters for its body. */
MUST_USE bool call_secrets_receive(struct call_secrets *secrets, struct message *response,
                                   struct arena *arena, struct failure *failure);

/* Scrubs a response's fields or trailers. */
struct fields call_secrets_receive_fields(struct call_secrets *secrets, const struct fields *fields,
                                          struct arena *arena);

void call_secrets_release(struct call_secrets *secrets);
