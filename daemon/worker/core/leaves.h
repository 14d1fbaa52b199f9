/*
 * The worker's cache of leaf certificates, which the keeper issues. Each certificate is cached for
 * one sandbox only, so that a sandbox cannot learn from the cache which hosts another has used.
 */
#pragma once

#include "daemon/io/channel.h"
#include "policy/net/host.h"

#include <openssl/types.h>

enum {
	LEAVES_ASKED_AT_ONCE = 4 /* for each sandbox; its other new names are queued */
};

struct leaves;

/* A connection's request for a certificate. The zero value requests nothing. */
struct leaf_claim {
	bool wanted;
	X509 *certificate; /* set when the wait ends; NULL if none could be issued */
	struct link link;
	struct task *task;
};

MUST_USE struct leaves *leaves_new(struct channel *keeper);
void leaves_free(struct leaves *leaves);

/*
 * Drops a removed sandbox's certificates. Otherwise a later sandbox with the same name could learn
 * which hosts it used.
 */
void leaves_forget(struct leaves *leaves, struct slice sandbox);

/* Empties the cache. Requests that the keeper has not answered yet remain. */
void leaves_forget_all(struct leaves *leaves);

/* Whether a certificate for this name is cached or already requested. */
bool leaves_know(const struct leaves *leaves, const char *sandbox, const struct host *host);

/* Fills in the claim before it returns, or else does so later and schedules `task`. */
void leaves_claim(struct leaves *leaves, const char *sandbox, const struct host *host,
                  struct task *task, struct leaf_claim *claim);

static inline bool leaf_claim_is_waiting(const struct leaf_claim *claim)
{
	return claim->link.list != NULL;
}

void leaf_claim_release(struct leaf_claim *claim);

/* Handles a TO_WORKER_LEAF message. False if the message is invalid. */
MUST_USE bool leaves_receive(struct leaves *leaves, struct reader *body);
