/*
 * The messages between a probe and its canary. A challenge is a DNS query for a TXT record, so that
 * it can also travel through resolvers. The answer holds a proof that only a canary computes, so a
 * server that merely accepts connections, echoes, or answers every name is not mistaken for a
 * canary. No I/O.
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
 * Writes the answer to `query`, or returns false if that is not a valid query. A name without a
 * challenge leaves `challenge` empty and gets an empty answer, so that a resolver continues.
 */
MUST_USE bool challenge_write_answer(struct buffer *out, struct slice query,
                                     struct challenge *challenge);

bool challenge_is_answered(const struct challenge *challenge, struct slice received);
