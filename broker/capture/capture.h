/*
 * Captured tokens. An answer that carries a fresh credential reaches the sandbox with a placeholder
 * in its stead. A call that brings one back has it as one more holding in its wallet, so it is
 * swapped, recorded and judged as any secret is.
 */
#pragma once

#include "broker/swap/elements.h"

enum {
	CAPTURE_ANSWER_MAX = 1024 * 1024,
	CAPTURES_IN_CALL_MAX = 8,
};

/* Whose tokens these are. It is borrowed, and lasts until a reload, as do the wallets below. */
struct capture_context {
	const struct permit *permit;
	const struct secret *key; /* the sandbox's */
};

/* Among the captures of a sandbox and then of its ancestors, this one; or NULL past the last. */
const struct capture *capture_at(const struct sandbox *sandbox, size_t index);

/* Whether the answer to this call must pass through capture_answer(). */
bool capture_is_due(const struct permit *permit);

/* Whether it is one of the answers that this capture names. */
bool capture_applies(const struct capture *capture, const struct target *target);

/*
 * What to scrub for a token. One that is a whole Authorization value can be echoed without its
 * "Basic " or other scheme, which is no secret.
 */
struct slice capture_without_scheme(struct slice token);

/* Whether this call could bring a token back in a form, which must then be held. */
bool capture_looks_into_form(const struct permit *permit);

/*
 * Each gives `secrets` and, after its holdings, the sandbox's own captured tokens: those that
 * stand in a request, or those among some placeholders. They are in `arena`, which is marked as
 * sensitive.
 */
struct secret_set capture_find(const struct capture_context *context,
                               const struct secret_set *secrets, const struct parts *parts,
                               struct arena *arena);
struct secret_set capture_recall(const struct capture_context *context,
                                 const struct secret_set *secrets, const struct slice *placeholders,
                                 size_t count, struct arena *arena);

/*
 * Puts placeholders where the tokens stand in a whole answer, and stars wherever else they show.
 * The new parts are in `arena`. If it cannot be read, a success is refused, and any other answer
 * loses its body.
 */
MUST_USE bool capture_answer(const struct capture_context *context, bool is_success,
                             struct fields *fields, struct slice *body, struct arena *arena);
