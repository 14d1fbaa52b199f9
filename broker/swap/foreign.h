/*
 * Refuses requests that carry a foreign credential, which is one that keymoat did not give to the
 * sandbox. On a secret's hosts, a sandbox may use its own secret or none. With an attacker's key,
 * it could store data in the attacker's account on an allowed API.
 */
#pragma once

#include "broker/swap/elements.h"

/* Returns REASON_NONE or the reason to refuse. `local` has the sandbox's secrets for this host. */
MUST_USE enum reason foreign_check(const struct secret_set *local, const struct parts *parts);

/*
 * Whether the Cookie header must be removed. A session cookie is a credential too, so cookies pass
 * only if a secret belongs in that header or every secret allows foreign credentials.
 */
bool foreign_bars_cookies(const struct secret_set *local);

/* Whether text found in a credential's place is neither blank nor a placeholder in `local`. */
bool foreign_is_credential(const struct secret_set *local, struct slice text);

/* An iterator for foreign_next_place(). Set `local` and zero the rest. */
struct guarded_places {
	const struct secret_set *local;
	size_t secret_index, place_index;
};

/* Returns the next place where foreign credentials are refused, or NULL. Places may repeat. */
const struct place *foreign_next_place(struct guarded_places *walk);
