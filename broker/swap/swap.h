/*
 * The swap of placeholders for secrets, in two steps: a plan, made as the call is decided so that
 * its record can name the secrets, and then the values, once the origin is verified.
 */
#pragma once

#include "broker/swap/elements.h"

enum {
	/* The limit for one request. Each swap can turn a few bytes into the 16 KiB of a value. */
	SWAPS_MAX = 8
};

/* It keeps nothing of the wallet, so it can outlast a reload. */
struct swap_plan {
	struct slice *names, *placeholders; /* of the secrets that the call is to be given */
	bool *injected; /* for each: its placeholder is absent, and `inject` adds it */
	size_t count;
	bool misdirected; /* a placeholder stands where it will not be swapped */
};

/* The sandbox's secrets whose `to` names the host, in `arena`. It lasts until a reload. */
struct secret_set swap_local_secrets(const struct permit *permit, const struct secret_set *secrets,
                                     struct arena *arena);

/* Those of the wallet's secrets that the plan names, in `arena`. It lasts until a reload. */
struct secret_set swap_planned_secrets(const struct swap_plan *plan,
                                       const struct secret_set *secrets, struct arena *arena);

/* Whether one of these secrets has a place of this kind, so that such a body must be held. */
bool swap_looks_into(const struct secret_set *local, enum place_kind kind);

/*
 * Fills a zero plan, in `arena`. The result is REASON_NONE or a refusal, which is REASON_TOO_LARGE
 * for over eight swaps. A WebSocket is given the secrets that its messages could ask for.
 */
MUST_USE enum reason swap_plan(const struct permit *permit, const struct secret_set *secrets,
                               const struct parts *parts, struct arena *arena,
                               struct swap_plan *plan);

/* Names in the plan, before it is filled, a secret that serves the call without being swapped. */
void swap_plan_add(struct swap_plan *plan, const struct secret_set *secrets,
                   const struct held_secret *held, struct arena *arena);

/* Whether the wallet still has each placeholder of the plan, and may use it for this call. */
MUST_USE bool swap_is_permitted(const struct permit *permit, const struct secret_set *secrets,
                                const struct swap_plan *plan);

/*
 * Swaps the plan's secrets and no others, each encoded for its place. The parts that change are
 * made anew in `arena`, which is marked as sensitive. It fails if a value has gone or cannot stand
 * there.
 */
MUST_USE bool swap_apply(const struct permit *permit, const struct secret_set *secrets,
                         const struct swap_plan *plan, struct arena *arena, struct parts *parts);

/*
 * Where the next placeholder that could be swapped stands in an element's text, or the text's
 * length.
 */
size_t swap_next_placeholder(const struct element *element, const struct held_secret *held,
                             size_t from);
