/* Computes signatures of AWS Signature Version 4. This module knows nothing about sandboxes. */
#pragma once

#include "base/arena.h"
#include "base/fields.h"
#include "broker/filter.h"
#include "policy/net/host.h"

#include <openssl/types.h>

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"

enum {
	SIGV4_KEY_SIZE = 32,
	SIGV4_HEX_SIZE = 64,
	SIGV4_NAME_MAX = 63, /* of a region or a service */
	SIGV4_CHUNK_MAX = 16 * 1024 * 1024,
	SIGV4_STEP = 32 * 1024, /* how many bytes of a body are hashed in one step */
};

/* The date, region and service for which a derived key is valid. */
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

/* The key and the slices are borrowed. */
struct sigv4_signer {
	const struct sigv4_key *key;
	struct sigv4_scope scope;
	struct slice time; /* 20261225T100000Z */
};

struct sigv4_request {
	struct slice method, path, query; /* as sent; the query with its '?' */
	struct fields fields;             /* the headers to sign, including Host */
	struct slice payload;             /* the body's hash, or a keyword such as UNSIGNED-PAYLOAD */
};

static inline struct slice sigv4_hex_slice(const struct sigv4_hex *hex)
{
	return slice_make(hex->digits, sizeof hex->digits);
}

/* Whether the date is yesterday's, today's or tomorrow's at this wall time. */
bool sigv4_date_is_near(struct slice date, int64_t wall);

/* Whether the region and the service are well formed, and match the host. */
bool sigv4_scope_fits(const struct sigv4_scope *scope, const struct host *host);

/* Derives the signing key for a scope. The caller must wipe `key`. */
void sigv4_derive(struct slice secret, const struct sigv4_scope *scope, struct sigv4_key *key);

struct sigv4_hex sigv4_hash(struct slice bytes);

/* sigv4_hash() for bytes that come in pieces. The zero value is ready. */
struct sigv4_hasher {
	EVP_MD_CTX *context;
};

void sigv4_hasher_add(struct sigv4_hasher *hasher, struct slice bytes);

/* Both of these leave the zero value. */
struct sigv4_hex sigv4_hasher_finish(struct sigv4_hasher *hasher);
void sigv4_hasher_release(struct sigv4_hasher *hasher);

/* Signs these lines: the algorithm's name plus `suffix`, the time, the scope, and `rest`. */
struct sigv4_hex sigv4_sign_text(const struct sigv4_signer *signer, const char *suffix,
                                 struct slice rest);

/* Returns the value of the Authorization header, in `arena`, and sets `signature`. */
struct slice sigv4_authorize(const struct sigv4_signer *signer, struct slice key_id,
                             const struct sigv4_request *request, struct arena *arena,
                             struct sigv4_hex *signature);

/*
 * Returns a filter that signs an aws-chunked body again without changing its length. `seed` is the
 * signature of the request's head. The filter holds one chunk at a time, and copies the signer.
 */
MUST_USE struct filter *sigv4_chunks_new(const struct sigv4_signer *signer,
                                         const struct sigv4_hex *seed, bool has_trailer);
