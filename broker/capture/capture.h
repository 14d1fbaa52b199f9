/*
 * Captures the credentials that origins issue in their answers. The sandbox receives a placeholder
 * instead of the token. When a later call contains that placeholder, the token joins the call's
 * secret set, so it is swapped, recorded and judged like any other secret.
 */
#pragma once

#include "broker/swap/elements.h"

enum {
	CAPTURE_ANSWER_MAX = 1024 * 1024,
	CAPTURES_IN_CALL_MAX = 8,
};

/*
 * The call and the sandbox that tokens are captured for. Both pointers are borrowed. A reload
 * invalidates them, and also the secret sets that the functions below return.
 */
struct capture_context {
	const struct permit *permit;
	const struct secret *key; /* from derive_capture_key() */
};

/* Returns a capture by index, counting the sandbox's and then its ancestors'. NULL past the end. */
const struct capture *capture_at(const struct sandbox *sandbox, size_t index);

/* Whether the answer to this call must pass through capture_answer(). */
bool capture_is_due(const struct permit *permit);

/* Whether the capture applies to the answer to this request. */
bool capture_applies(const struct capture *capture, const struct target *target);

/*
 * Returns the part of a token to scrub. If the token is a whole Authorization value, an origin
 * could echo it without "Basic " or another scheme, and the scheme is not secret.
 */
struct slice capture_without_scheme(struct slice token);

/* Whether this call could send a captured token in a form. If so, the form must be held. */
bool capture_looks_into_form(const struct permit *permit);

/*
 * Both functions return `secrets` followed by tokens that were captured for this sandbox.
 * capture_find() looks for their placeholders in a request, and capture_recall() in an array. The
 * result is in `arena`, which is marked as sensitive.
 */
struct secret_set capture_find(const struct capture_context *context,
                               const struct secret_set *secrets, const struct parts *parts,
                               struct arena *arena);
struct secret_set capture_recall(const struct capture_context *context,
                                 const struct secret_set *secrets, const struct slice *placeholders,
                                 size_t count, struct arena *arena);

/*
 * Replaces the tokens in a complete answer with placeholders, and masks other copies of them with
 * asterisks. The new fields and body are in `arena`. Returns false if the answer must be refused.
 * If the body cannot be read, a successful answer is refused, and any other answer loses its body.
 */
MUST_USE bool capture_answer(const struct capture_context *context, bool is_success,
                             struct fields *fields, struct slice *body, struct arena *arena);
