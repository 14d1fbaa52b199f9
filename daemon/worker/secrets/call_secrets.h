/* All that the broker does to one call, in the order in which the call asks for it. */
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
	const struct secret_set *secret_set;
	const struct permit *permit;

	struct swap_plan plan;
	struct signing signing;
	enum place_kind body_kind; /* of a body that is held */
	bool bars_cookies, reads_messages;
	bool is_metered; /* set from outside: the answer must be readable, as on a secret's host */
	struct scanner *scanner; /* NULL on a host with no secret */
	size_t scanner_bytes;    /* 0 unless it was made for this call alone */
	bool scrubbed;
	struct filter *to_origin, *to_client; /* NULL where a body passes as it is */
	struct held_answer answer;
};

/* Whether the request's body must be held, and be whole, before the next step. */
bool call_secrets_needs_body(struct call_secrets *secrets, const struct message *request);

/* As much of a request's body as has come before its record. */
struct gathered_body {
	struct slice bytes;
	bool is_whole;
	bool is_held; /* as call_secrets_needs_body() asked */
};

/* Settles which secrets the call is given, or refuses it. The plan lives in `arena`. */
MUST_USE bool call_secrets_plan(struct call_secrets *secrets, const struct message *request,
                                struct gathered_body gathered, struct arena *arena,
                                struct failure *failure);

/* Refuses a request whose trailers hold a foreign credential, since some servers merge them. */
MUST_USE bool call_secrets_check_trailers(const struct call_secrets *secrets,
                                          const struct fields *trailers, struct failure *failure);

/* Whether the call may still have all that it was given, after a reload. */
MUST_USE bool call_secrets_is_permitted(const struct call_secrets *secrets);

/* For the sandbox's captured tokens. */
struct capture_context call_secrets_capture_context(const struct call_secrets *secrets);

/*
 * Turns a copy of the request, and its held body, into what the origin is sent. This is the only
 * place where a secret joins a head, and it comes after the origin is verified. What changes lives
 * in `arena`. It runs again if the call is sent again.
 */
MUST_USE bool call_secrets_prepare(struct call_secrets *secrets, struct message *request,
                                   struct slice *body, struct arena *arena,
                                   struct failure *failure);

/* Turns a copy of a response's head into what the client is sent. A final one sets the filters. */
MUST_USE bool call_secrets_receive(struct call_secrets *secrets, struct message *response,
                                   struct arena *arena, struct failure *failure);

/* The same for the response's trailers. */
struct fields call_secrets_receive_fields(struct call_secrets *secrets, const struct fields *fields,
                                          struct arena *arena);

void call_secrets_release(struct call_secrets *secrets);
