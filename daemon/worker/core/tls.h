/*
 * How a worker speaks TLS: as the origin toward a sandbox, and as a strict client toward
 * origins.
 */
#pragma once

#include "base/error.h"
#include "policy/net/host.h"

#include <openssl/types.h>

struct tls;

/* Who is shaking hands, and for which name. It must last until tls_forget_guest(). */
struct tls_guest {
	const char *sandbox;
	const struct host *host;
	bool named_another; /* set when the hello names a different server */
};

/* Reads OpenSSL's configuration, so it comes before confinement. */
MUST_USE struct tls *tls_new(struct error *error);
void tls_free(struct tls *tls);

MUST_USE bool tls_set_keys(struct tls *tls, struct slice leaf_key, struct slice ticket_keys);

/* Borrows `pem` until the next call, and decodes it when an origin is first dialled. */
void tls_set_roots(struct tls *tls, struct slice pem);

/* Changes whenever the roots do. */
uint64_t tls_roots_serial(const struct tls *tls);

/* A session resumes only for the same sandbox and name. NULL if the leaf is not accepted. */
MUST_USE SSL *tls_accept(struct tls *tls, X509 *leaf, struct tls_guest *guest);
void tls_forget_guest(SSL *connection);

/* Its handshake succeeds only with a certificate for `host` under a trusted root. */
MUST_USE SSL *tls_connect(struct tls *tls, const struct host *host, bool offers_http2);

bool tls_chose_http2(const SSL *connection);

/* After a failed handshake: what was wrong with the certificate, or NULL if that was not it. */
const char *tls_certificate_fault(const SSL *connection);
