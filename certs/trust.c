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

/* The reading of one file. */
struct gathering {
	struct buffer *pem;
	bool system;
	size_t taken;
	bool met_keymoat;
};

/* False if this is no certificate. */
static bool take_decoded(struct gathering *gathering, struct slice der)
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
		x509_format(gathering->pem, certificate);
		gathering->taken++;
	}
	return true;
}

static bool take_block(struct gathering *gathering, const char *label, struct slice der)
{
	bool plain = strcmp(label, PEM_STRING_X509) == 0 || strcmp(label, PEM_STRING_X509_OLD) == 0;

	if (!plain && strcmp(label, PEM_STRING_X509_TRUSTED) != 0)
		return true;
	if (gathering->system && slice_find(der, SLICE(AUTHORITY_ORGANIZATION)) < der.length) {
		gathering->met_keymoat = true;
		return true;
	}
	if (!plain || !gathering->system)
		return take_decoded(gathering, der);
	x509_format_der(gathering->pem, der);
	gathering->taken++;
	return true;
}

/* False at a damaged block. */
static bool take_blocks(struct gathering *gathering, struct slice text)
{
	SCOPED(bio_release) BIO *bio = bio_reading(text);
	char *label, *headers;
	uint8_t *der;
	long length;
	bool sound = true;

	ERR_clear_error();
	while (sound && PEM_read_bio(bio, &label, &headers, &der, &length)) {
		sound = take_block(gathering, label, slice_make(der, (size_t)length));
		OPENSSL_free(label);
		OPENSSL_free(headers);
		OPENSSL_clear_free(der, (size_t)length);
	}
	return sound && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
}

static bool take_file(struct gathering *gathering, const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(TRUST_PEM_MAX);
	SCOPED(buffer_release) struct buffer text = buffer_growing(TRUST_PEM_MAX);

	if (!file_read(path, &bytes, error))
		return false;

	bool sound =
		text_decode(&text, buffer_slice(&bytes)) && take_blocks(gathering, buffer_slice(&text));
	if (sound && !gathering->system && gathering->taken == 0)
		take_decoded(gathering, buffer_slice(&bytes));
	ERR_clear_error();
	return sound || error_set(error, "%s holds a damaged certificate", path);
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
	struct gathering gathering = {.pem = pem, .system = true};
	const char *path = getenv("SSL_CERT_FILE");
	size_t before = buffer_length(pem);

	if (path && path[0]) {
		if (!take_file(&gathering, path, error))
			return error_prefix(error, "SSL_CERT_FILE");
		if (!gathering.met_keymoat || strcmp(basename(path), STATE_BUNDLE_FILE) != 0)
			return true;
		/*
		 * Our own bundle, from `keymoat env`: a root dropped from upstream.ca would live on in
		 * it.
		 */
		buffer_truncate(pem, before);
	}
	path = find_system_file();
	return !path || take_file(&gathering, path, error);
}

bool trust_gather(struct buffer *pem, const struct upstream_spec *upstream, struct error *error)
{
	if (!gather_system(pem, error))
		return false;
	for (size_t i = 0; i < upstream->ca_count; i++) {
		struct gathering gathering = {.pem = pem};

		if (!take_file(&gathering, upstream->ca_paths[i], error))
			return error_prefix(error, "upstream.ca");
		if (gathering.taken == 0)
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

		/* One root that does not decode must not cost us those after it. */
		if (certificate)
			X509_STORE_add_cert(store, certificate);
		before = left;
		left = BIO_pending(bio);
	}
	ERR_clear_error();
	return store;
}
