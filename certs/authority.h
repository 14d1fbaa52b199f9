/* The certificate authority (CA) that sandboxes trust, and that signs the leaf certificates. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <openssl/x509.h>

/* Every CA that keymoat creates has this organization in its subject. No other certificate does. */
#define AUTHORITY_ORGANIZATION "keymoat inspection authority"

struct authority {
	X509 *trusted[2]; /* two while the CA is rotated, the old one first */
	size_t trusted_count;
	X509 *certificate; /* the element of `trusted` that signs */
	EVP_PKEY *key;
	int64_t from, until; /* the certificate's dates, as wall times */
};

/* Adds a new P-256 key as PEM, and marks `pem` as sensitive. */
MUST_USE bool authority_make_key(struct buffer *pem, struct error *error);

/* Adds a self-signed CA certificate for the key as PEM. The subject depends only on the key. */
MUST_USE bool authority_make_certificate(struct buffer *pem, struct slice key_pem, int64_t now,
                                         struct error *error);

/* Loads one or two CA certificates. The key must belong to one of them. */
MUST_USE struct authority *authority_load(struct slice certificate_pem, struct slice key_pem,
                                          struct error *error);

/* Returns a copy that has only the signing certificate and its key. */
MUST_USE struct authority *authority_copy_signer(const struct authority *authority);

void authority_free(struct authority *authority);
DEFINE_RELEASE(authority_release, struct authority, authority_free)

/* Adds the trusted certificates as PEM. */
void authority_format(struct buffer *pem, const struct authority *authority);

/* Adds a JSON object of SHA-256 fingerprints: `signs` for the signer, and the list `trusted`. */
void authority_describe(struct buffer *json, const struct authority *authority);
