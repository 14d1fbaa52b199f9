#include "certs/trust.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "certs/authority.h"
#include "certs/state.h"
#include "certs/x509.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <unistd.h>

const char *const trust_usual_paths[] = {
	"/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Alpine, Arch */
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL */
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem", /* openSUSE */
	"/etc/ssl/cert.pem",
	NULL,
};

/* The state while one file of certificates is read. */
struct roots_reader {
	struct buffer *pem;
	bool system;
	size_t taken;
	bool has_keymoat_ca;
};

/* Returns false if `der` is not a certificate. */
static bool take_decoded(struct roots_reader *reader, struct slice der)
{
	const uint8_t *cursor = (const uint8_t *)der.data;
	SCOPED(x509_release)
	X509 *certificate = der.length ? d2i_X509_AUX(NULL, &cursor, (long)der.length) : NULL;

	if (!certificate)
		return false;
	/* Plain PEM cannot say "distrusted", so such a certificate is left out. */
	bool has_settings =
		X509_get0_trust_objects(certificate) || X509_get0_reject_objects(certificate);
	if (!has_settings ||
	    X509_check_trust(certificate, X509_TRUST_SSL_SERVER, 0) != X509_TRUST_REJECTED) {
		x509_format(reader->pem, certificate);
		reader->taken++;
	}
	return true;
}

static bool take_block(struct roots_reader *reader, const char *label, struct slice der)
{
	bool plain = strcmp(label, PEM_STRING_X509) == 0 || strcmp(label, PEM_STRING_X509_OLD) == 0;

	if (!plain && strcmp(label, PEM_STRING_X509_TRUSTED) != 0)
		return true;
	if (reader->system && slice_find(der, SLICE(AUTHORITY_ORGANIZATION)) < der.length) {
		reader->has_keymoat_ca = true;
		return true;
	}
	if (!plain || !reader->system)
		return take_decoded(reader, der);
	x509_format_der(reader->pem, der);
	reader->taken++;
	return true;
}

/* Returns false if a PEM block is damaged. */
static bool take_blocks(struct roots_reader *reader, struct slice text)
{
	SCOPED(bio_release) BIO *bio = bio_reading(text);
	char *label, *headers;
	uint8_t *der;
	long length;
	bool is_valid = true;

	ERR_clear_error();
	while (is_valid && PEM_read_bio(bio, &label, &headers, &der, &length)) {
		is_valid = take_block(reader, label, slice_make(der, (size_t)length));
		OPENSSL_free(label);
		OPENSSL_free(headers);
		OPENSSL_clear_free(der, (size_t)length);
	}
	return is_valid && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
}

static bool take_file(struct roots_reader *reader, const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(TRUST_PEM_MAX);
	SCOPED(buffer_release) struct buffer text = buffer_growing(TRUST_PEM_MAX);

	if (!file_read(path, &bytes, error))
		return false;

	bool is_valid =
		text_decode(&text, buffer_slice(&bytes)) && take_blocks(reader, buffer_slice(&text));
	if (is_valid && !reader->system && reader->taken == 0)
		take_decoded(reader, buffer_slice(&bytes));
	ERR_clear_error();
	return is_valid || error_set(error, "%s holds a damaged certificate", path);
}

static const char *find_system_file(void)
{
	if (access(X509_get_default_cert_file(), F_OK) == 0)
		return X509_get_default_cert_file();
	for (const char *const *path = trust_usual_paths; *path; path++)
		if (access(*path, F_OK) == 0)
			return *path;
	return NULL;
}

static bool gather_system(struct buffer *pem, struct error *error)
{
	struct roots_reader reader = {.pem = pem, .system = true};
	const char *path = getenv("SSL_CERT_FILE");
	size_t before = buffer_length(pem);

	if (path && path[0]) {
		if (!take_file(&reader, path, error))
			return error_prefix(error, "SSL_CERT_FILE");
		if (!reader.has_keymoat_ca || strcmp(basename(path), STATE_BUNDLE_FILE) != 0)
			return true;
		/*
		 * This is keymoat's own bundle, set by `keymoat env`. Use the system's file instead,
		 * because the bundle would still hold a root that has been removed from upstream.ca.
		 */
		buffer_truncate(pem, before);
	}
	path = find_system_file();
	return !path || take_file(&reader, path, error);
}

bool trust_gather(struct buffer *pem, const struct upstream_spec *upstream, struct error *error)
{
	if (!gather_system(pem, error))
		return false;
	for (size_t i = 0; i < upstream->ca_count; i++) {
		struct roots_reader reader = {.pem = pem};

		if (!take_file(&reader, upstream->ca_paths[i], error))
			return error_prefix(error, "upstream.ca");
		if (reader.taken == 0)
			return error_set(error, "upstream.ca: %s holds no certificate, as PEM or as DER",
			                 upstream->ca_paths[i]);
	}
	return !pem->overflowed ||
	       error_set(error, "the trusted roots are larger than the limit of %zu bytes", pem->limit);
}

X509_STORE *trust_store_new(struct slice pem)
{
	SCOPED(bio_release) BIO *bio = bio_reading(pem);
	X509_STORE *store = memory_require(X509_STORE_new());

	/* As in curl, a listed certificate is trusted even if it is not self-signed. */
	X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
	for (int left = BIO_pending(bio), before = 0; left > 0 && left != before;) {
		SCOPED(x509_release) X509 *certificate = PEM_read_bio_X509(bio, NULL, NULL, NULL);

		/* Skip a root that does not decode, and keep those after it. */
		if (certificate)
			X509_STORE_add_cert(store, certificate);
		before = left;
		left = BIO_pending(bio);
	}
	ERR_clear_error();
	return store;
}
