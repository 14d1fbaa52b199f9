/*
 * Stores the newest refresh token, for endpoints that replace the token at each use. The operator's
 * original token is called the seed. The file is in the state folder and is named by a hash of the
 * seed, so a new seed starts afresh.
 */
#pragma once

#include "daemon/helpers/fetch/fetch.h"

/* Start with `{.lock = -1}`. */
struct refresh_token {
	int lock;
	const char *path;
	struct secret value;
};

/* Until it is closed, no other daemon on the state folder can spend this token. */
MUST_USE bool refresh_token_open(struct fetch *fetch, struct refresh_token *token,
                                 struct error *error);

/* Returns once the new token is on disk. */
MUST_USE bool refresh_token_replace(struct refresh_token *token, struct slice next,
                                    struct error *error);

void refresh_token_close(struct refresh_token *token);
