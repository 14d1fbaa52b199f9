/* The certificates that keymoat shows to sandboxes in an origin's stead. */
#pragma once

#include "base/error.h"
#include "policy/net/host.h"

#include <openssl/types.h>

struct authority;

/* Wall times, in milliseconds. Outside them a cached leaf must be minted again. */
struct leaf_span {
	int64_t from, until;
};

static inline bool leaf_span_covers(const struct leaf_span *span, int64_t now)
{
	return span->from <= now && now < span->until;
}

/* Mints leaves, all for one P-256 key that it makes and that is never stored. */
struct leaf_mint;

MUST_USE struct leaf_mint *leaf_mint_new(const struct authority *authority, struct error *error);
void leaf_mint_free(struct leaf_mint *mint);

/* Further leaves are this authority's, for the same key. A failure changes nothing. */
MUST_USE bool leaf_mint_set_authority(struct leaf_mint *mint, const struct authority *authority,
                                      struct error *error);
bool leaf_mint_signs_with(const struct leaf_mint *mint, const struct authority *authority);

/* Adds the leaves' private key as DER, for d2i_AutoPrivateKey(). It marks `out` as sensitive. */
MUST_USE bool leaf_mint_export_key(const struct leaf_mint *mint, struct buffer *out);

/*
 * Adds, as DER, a leaf for `host` that is valid at the wall time `now`. `span` lies well inside
 * its dates, so that a client whose clock differs still accepts it.
 */
MUST_USE bool leaf_mint_issue(struct leaf_mint *mint, const struct host *host, int64_t now,
                              struct buffer *out, struct leaf_span *span, struct error *error);
