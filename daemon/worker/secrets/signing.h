/* Replaces the AWS signature that a sandbox made with its placeholders by one with the real key. */
#pragma once

#include "broker/swap/swap.h"
#include "daemon/wire/http/message.h"
#include "daemon/worker/secrets/signing_keys.h"

/* Zero for a call that is not signed. The slices borrow from the request. */
struct signing {
	bool wanted;
	struct sigv4_scope scope;
	struct slice time, names; /* X-Amz-Date and SignedHeaders */
	struct slice payload;     /* X-Amz-Content-SHA256; without it, empty until the body is hashed */
	struct sigv4_hasher hasher;
	size_t hashed; /* how many bytes of the body */
	struct sigv4_hex body_hash;
	struct key_claim claim;

	/* These are copied at the same moment, so that a rotation cannot mix old and new values. */
	struct sigv4_key key;
	struct secret key_id, token;
};

/* Whether the request is signed with the sandbox's placeholder for an AWS key id. */
bool signing_is_asked(const struct secret_set *secret_set, const struct message *request);

/* Whether the signature covers a hash of the body that no header gives, so it must be computed. */
bool signing_needs_body(const struct message *request);

/*
 * Decides whether the call is signed, or refuses it. For a signed call, adds the secrets to `plan`
 * and removes the fields that signing replaces from `rest`, which starts as the request's fields.
 * Both results live in `arena`.
 */
MUST_USE bool signing_plan(struct signing *signing, const struct permit *permit,
                           const struct secret_set *secret_set, const struct message *request,
                           struct arena *arena, struct swap_plan *plan, struct fields *rest,
                           struct failure *failure);

/*
 * After signing_plan(): takes a step of hashing the body, if the signature needs that. Call it
 * again with the same body for as long as it returns true.
 */
MUST_USE bool signing_hash_step(struct signing *signing, struct slice body);

/* Copies the derived key, and the sandbox's key id and session token. False if one is missing. */
MUST_USE bool signing_take_key(struct signing *signing, const struct secret_set *secret_set,
                               const struct sigv4_key *key);

/* Signs the request as it now is. Returns the filter that signs its body's chunks, or NULL. */
MUST_USE struct filter *signing_apply(const struct signing *signing, struct message *request,
                                      struct arena *arena);

void signing_release(struct signing *signing);
