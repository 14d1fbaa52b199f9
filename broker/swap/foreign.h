/*
 * On a secret's hosts, a sandbox may act under its own secret or under none. With someone else's
 * key, an allowed API would be a place to leave data for that someone.
 */
#pragma once

#include "broker/swap/elements.h"

/* `local` holds the sandbox's secrets for this host. The result is REASON_NONE or a refusal. */
MUST_USE enum reason foreign_check(const struct secret_set *local, const struct parts *parts);

/* A session's cookie is a credential too, unless a secret is meant to stand in one. */
bool foreign_bars_cookies(const struct secret_set *local);

/* Whether the text in a credential's place is anything but nothing or one of these placeholders. */
bool foreign_is_credential(const struct secret_set *local, struct slice text);

/* Set `local` and zero the rest. */
struct guarded_places {
	const struct secret_set *local;
	size_t secret_index, place_index;
};

/* The next place that is closed to foreign credentials, or NULL. A place may come twice. */
const struct place *foreign_next_place(struct guarded_places *walk);
