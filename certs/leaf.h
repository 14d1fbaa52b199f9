/* Issues the leaf certificates that keymoat shows to sandboxes in place of an origin's own. */
#pragma once

#include "base/error.h"
#include "policy/net/host.h"

#include <openssl/types.h>

struct authority;

/* The wall times, in milliseconds, between which a cached leaf may be used. */
struct leaf_span {
	int64_t from, until;
};

static inline bool leaf_span_covers(const struct leaf_span *span, int64_t now)
{
	return span->from <= now && now < span->until;
}

/* Issues leaves. They all share one P-256 key, which is generated here and never stored. */
struct leaf_mint;

MUST_USE struct leaf_mint *leaf_mint_new(const struct authority *authority, struct error *error);
void leaf_mint_free(struct leaf_mint *mint);

/* Makes this authority sign later leaves, which keep the same key. A failure changes nothing. */
MUST_USE bool leaf_mint_set_authority(struct leaf_mint *mint, const struct authority *authority,
                                      struct error *error);
bool leaf_mint_signs_with(const struct leaf_mint *mint, const struct authority *authority);

/* Adds the leaves' private key as DER, for d2i_AutoPrivateKey(). It marks `out` as sensitive. */
MUST_USE bool leaf_mint_export_key(const struct leaf_mint *mint, struct buffer *out);

/*
 * Adds, as DER, a leaf for `host` that is valid at the wall time `now`. The leaf is valid for
 * longer than `span` at both ends, so that a client whose clock differs still accepts it.
 */
MUST_USE bool leaf_mint_issue(struct leaf_mint *mint, const struct host *host, int64_t now,
                              struct buffer *out, struct leaf_span *span, struct error *error);
