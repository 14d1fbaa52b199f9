/*
 * Replaces the placeholders in a request with the values of their secrets, in two steps. The plan
 * is made when the call is decided, so that the audit record can name the secrets. The values are
 * put in later, once the origin has been verified.
 */
#pragma once

#include "broker/swap/elements.h"

enum {
	/* The limit for one request. Each swap can turn a few bytes into the 16 KiB of a value. */
	SWAPS_MAX = 8
};

/*
 * A body after the swap, without a copy of it. The pieces at even indexes point into the body as it
 * was sent, and the others hold secrets. There are none if nothing was swapped.
 */
struct swapped_body {
	struct slice pieces[2 * SWAPS_MAX + 1];
	size_t count;
};

/* A plan has no pointers into the secret set, so it stays valid across a reload. */
struct swap_plan {
	struct slice *names, *placeholders; /* of the secrets that the call will get */
	bool *injected; /* for each secret: the request lacks its placeholder, and `inject` adds it */
	size_t count;
	bool misdirected; /* the request has a placeholder where it will not be swapped */
};

/* Returns the secrets whose `to` names the call's host, in `arena`. A reload invalidates them. */
struct secret_set swap_local_secrets(const struct permit *permit, const struct secret_set *secrets,
                                     struct arena *arena);

/* Returns the secrets that the plan names, in `arena`. A reload invalidates them. */
struct secret_set swap_planned_secrets(const struct swap_plan *plan,
                                       const struct secret_set *secrets, struct arena *arena);

/* Whether any of these secrets has a place of this kind. If so, such a body must be held. */
bool swap_looks_into(const struct secret_set *local, enum place_kind kind);

/*
 * Fills a zeroed plan, using `arena`. Returns REASON_NONE or the reason to refuse, which is
 * REASON_TOO_LARGE for more than SWAPS_MAX swaps. The plan for a WebSocket includes each secret
 * that its messages could use.
 */
MUST_USE enum reason swap_plan(const struct permit *permit, const struct secret_set *secrets,
                               const struct parts *parts, struct arena *arena,
                               struct swap_plan *plan);

/* Adds a secret that the call uses without a swap, as for signing. Call it before swap_plan(). */
void swap_plan_add(struct swap_plan *plan, const struct secret_set *secrets,
                   const struct held_secret *held, struct arena *arena);

/* Whether each secret in the plan is still in `secrets`, and still allowed for this call. */
MUST_USE bool swap_is_permitted(const struct permit *permit, const struct secret_set *secrets,
                                const struct swap_plan *plan);

/*
 * Puts in the values of the planned secrets only, each encoded for its place. Parts that change are
 * copied to `arena`, which is marked as sensitive. Fails if a value is no longer available or
 * cannot be written into a request.
 */
MUST_USE bool swap_apply(const struct permit *permit, const struct secret_set *secrets,
                         const struct swap_plan *plan, struct arena *arena, struct parts *parts);

/*
 * Returns the offset in the element's text, at or after `from`, of the secret's next placeholder
 * that can be swapped. Returns the text's length if there is none.
 */
size_t swap_next_placeholder(const struct element *element, const struct held_secret *held,
                             size_t from);
