/*
 * A worker's TLS settings. Toward a sandbox it acts as the origin's server. Toward an origin it is
 * a client that verifies the certificate.
 */
#pragma once

#include "base/error.h"
#include "policy/net/host.h"

#include <openssl/types.h>

struct tls;

/* The sandbox and the host that a handshake is for. It must last until tls_forget_scope(). */
struct tls_scope {
	const char *sandbox;
	const struct host *host;
	bool named_another; /* set if the ClientHello names a different server */
};

/* Reads OpenSSL's configuration file, so call it before the process is confined. */
MUST_USE struct tls *tls_new(struct error *error);
void tls_free(struct tls *tls);

MUST_USE bool tls_set_keys(struct tls *tls, struct slice leaf_key, struct slice ticket_keys);

/* Borrows `pem` until the next call, and decodes it when an origin is first dialled. */
void tls_set_roots(struct tls *tls, struct slice pem);

/* Changes whenever the roots do. */
uint64_t tls_roots_serial(const struct tls *tls);

/*
 * Makes the server's end of a connection. A session can be resumed only for the same sandbox and
 * host. NULL if OpenSSL rejects the certificate.
 */
MUST_USE SSL *tls_accept(struct tls *tls, X509 *leaf, struct tls_scope *scope);
void tls_forget_scope(SSL *connection);

/* Makes a client, whose handshake needs a certificate for `host` from a trusted root. */
MUST_USE SSL *tls_connect(struct tls *tls, const struct host *host, bool offers_http2);

bool tls_chose_http2(const SSL *connection);

/* Why the origin's certificate was rejected, or NULL if it was not rejected. */
const char *tls_certificate_fault(const SSL *connection);
