/*
 * What a probe asks and its canary answers. A challenge is a DNS query for a TXT record, so that it
 * can also travel through resolvers. The answer holds a proof that only a canary works out: what
 * merely accepts a connection, echoes, or answers every name does not pass for one. Pure.
 */
#pragma once

#include "policy/net/host.h"

enum {
	CHALLENGE_MESSAGE_MAX = 512,
	CHALLENGE_ID_LENGTH = 16,
	CHALLENGE_ZONE_MAX = 220, /* leaves room in a name for the challenge's label */
};

struct challenge {
	char id[CHALLENGE_ID_LENGTH + 1]; /* hexadecimal; both ends print it */
};

struct challenge challenge_random(void);

/* `zone` is a valid name of at most CHALLENGE_ZONE_MAX bytes. */
void challenge_write_query(struct buffer *out, const struct challenge *challenge,
                           struct slice zone);

/*
 * Answers a query, or returns false if it is none. Other names get an empty answer, which keeps a
 * resolver going, and leave `challenge` empty.
 */
MUST_USE bool challenge_write_answer(struct buffer *out, struct slice query,
                                     struct challenge *challenge);

bool challenge_is_answered(const struct challenge *challenge, struct slice received);
