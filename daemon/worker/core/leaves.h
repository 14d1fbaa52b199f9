/*
 * The worker's cache of leaves, which the keeper mints. Each is kept for one sandbox, so that none
 * can tell from the cache which names another has used.
 */
#pragma once

#include "daemon/io/channel.h"
#include "policy/net/host.h"

#include <openssl/types.h>

enum {
	LEAVES_ASKED_AT_ONCE = 4 /* for one sandbox; the rest of its new names wait their turn */
};

struct leaves;

/* The zero claim wants nothing. */
struct leaf_claim {
	bool wanted;
	X509 *certificate; /* once it waits no more; NULL if there is none to be had */
	struct link link;
	struct task *task;
};

MUST_USE struct leaves *leaves_new(struct channel *keeper);
void leaves_free(struct leaves *leaves);

/* Or the next sandbox of this name could tell which hosts this one used. */
void leaves_forget(struct leaves *leaves, struct slice sandbox);

/* Those still asked for stay, as the keeper has yet to mint them. */
void leaves_forget_all(struct leaves *leaves);

/* Whether a claim for this name would cost the keeper nothing. */
bool leaves_know(const struct leaves *leaves, const char *sandbox, const struct host *host);

/* Fills the claim at once, or later and then schedules `task`. */
void leaves_claim(struct leaves *leaves, const char *sandbox, const struct host *host,
                  struct task *task, struct leaf_claim *claim);

static inline bool leaf_claim_is_waiting(const struct leaf_claim *claim)
{
	return claim->link.list != NULL;
}

void leaf_claim_release(struct leaf_claim *claim);

/* Takes the body of a TO_WORKER_LEAF. */
MUST_USE bool leaves_receive(struct leaves *leaves, struct reader *body);
