/* Helpers for OpenSSL's certificates and memory BIOs, which use the types of base/. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <openssl/x509.h>

DEFINE_RELEASE(bio_release, BIO, BIO_free)
DEFINE_RELEASE(key_release, EVP_PKEY, EVP_PKEY_free)
DEFINE_RELEASE(x509_release, X509, X509_free)

/* An extension, with its value as x509v3_config(5) spells it. */
struct x509_extension {
	int nid;
	const char *value;
};

/* Returns a BIO that reads these bytes, and borrows them. */
MUST_USE BIO *bio_reading(struct slice bytes);

/* Returns a BIO that collects its output, and wipes the output when it is freed. */
MUST_USE BIO *bio_writing(void);
struct slice bio_written(BIO *bio);

/* Sets the error to `what` and OpenSSL's cause, and returns false. */
bool x509_fail(struct error *error, const char *what);

/* Gives a certificate a new random serial number and these dates, which are wall times. */
MUST_USE bool x509_renew(X509 *certificate, int64_t from, int64_t until);

MUST_USE bool x509_add_extensions(X509 *certificate, X509 *issuer,
                                  const struct x509_extension *extensions, size_t count);

/* Omits the common name if it is empty, or longer than X.509 allows. */
MUST_USE bool x509_set_subject(X509 *certificate, const char *organization,
                               struct slice common_name);

/* Adds a DER certificate as PEM. The same certificate always gives the same text. */
void x509_format_der(struct buffer *pem, struct slice der);
void x509_format(struct buffer *pem, const X509 *certificate);
