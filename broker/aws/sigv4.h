/* The arithmetic of AWS Signature Version 4. Nothing here knows of sandboxes. */
#pragma once

#include "base/arena.h"
#include "base/fields.h"
#include "broker/filter.h"
#include "policy/net/host.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"

enum {
	SIGV4_KEY_SIZE = 32,
	SIGV4_HEX_SIZE = 64,
	SIGV4_NAME_MAX = 63, /* of a region or a service */
	SIGV4_CHUNK_MAX = 16 * 1024 * 1024,
};

/* What one derived key is good for. */
struct sigv4_scope {
	struct slice date, region, service;
};

struct sigv4_key {
	unsigned char bytes[SIGV4_KEY_SIZE];
};

/* A hash or a signature. */
struct sigv4_hex {
	char digits[SIGV4_HEX_SIZE];
};

/* All is borrowed. */
struct sigv4_signer {
	const struct sigv4_key *key;
	struct sigv4_scope scope;
	struct slice time; /* 20261225T100000Z */
};

struct sigv4_request {
	struct slice method, path, query; /* as sent; the query with its '?' */
	struct fields fields;             /* those to sign, with Host */
	struct slice payload;             /* the body's hash, or the word that stands for it */
};

static inline struct slice sigv4_hex_slice(const struct sigv4_hex *hex)
{
	return slice_make(hex->digits, sizeof hex->digits);
}

/* Whether the date is yesterday's, today's or tomorrow's at this wall time. */
bool sigv4_date_is_near(struct slice date, int64_t wall);

/* Whether the region and the service are well formed, and the host's own. */
bool sigv4_scope_fits(const struct sigv4_scope *scope, const struct host *host);

/* The caller wipes the key. */
void sigv4_derive(struct slice secret, const struct sigv4_scope *scope, struct sigv4_key *key);

struct sigv4_hex sigv4_hash(struct slice bytes);

/* Signs the algorithm with this suffix, the time, the scope and `rest`, a line each. */
struct sigv4_hex sigv4_sign_text(const struct sigv4_signer *signer, const char *suffix,
                                 struct slice rest);

/* Gives the value of Authorization, in `arena`, and the signature in it. */
struct slice sigv4_authorize(const struct sigv4_signer *signer, struct slice key_id,
                             const struct sigv4_request *request, struct arena *arena,
                             struct sigv4_hex *signature);

/*
 * Signs an aws-chunked body again, from the head's signature on, and keeps its length. It holds one
 * chunk at a time, and copies the signer.
 */
MUST_USE struct filter *sigv4_chunks_new(const struct sigv4_signer *signer,
                                         const struct sigv4_hex *seed, bool has_trailer);
