#include "certs/authority.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "certs/x509.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

/* The CA is backdated, so that a client whose clock is behind accepts a new CA. */
#define BACKDATE (7 * DAY)
#define LIFETIME (3650 * DAY)

static const struct x509_extension extensions[] = {
	{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
	{NID_key_usage, "critical,keyCertSign,cRLSign"},
	{NID_subject_key_identifier, "hash"},
};

bool authority_make_key(struct buffer *pem, struct error *error)
{
	SCOPED(key_release) EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
	SCOPED(bio_release) BIO *bio = bio_writing();

	if (!key || !PEM_write_bio_PrivateKey(bio, key, NULL, NULL, 0, NULL, NULL))
		return x509_fail(error, "cannot make a key for the CA");
	pem->sensitive = true;
	buffer_add(pem, bio_written(bio));
	return true;
}

static EVP_PKEY *read_key(struct slice pem, struct error *error)
{
	SCOPED(bio_release) BIO *bio = bio_reading(pem);
	char no_passphrase[] = ""; /* without one, OpenSSL would prompt at the terminal */
	EVP_PKEY *key = PEM_read_bio_PrivateKey(bio, NULL, NULL, no_passphrase);

	ERR_clear_error();
	if (!key)
		error_write(error, "the CA's key is damaged: it must be PEM, with no passphrase");
	return key;
}

/* Two CAs with one name confuse a client that trusts both, so the name has a hash of the key. */
static bool set_name(X509 *certificate)
{
	uint8_t digest[EVP_MAX_MD_SIZE];
	char storage[32];
	struct buffer name = buffer_fixed(storage, sizeof storage);

	if (!X509_pubkey_digest(certificate, EVP_sha256(), digest, NULL))
		return false;
	buffer_add_text(&name, "keymoat CA ");
	hex_encode(&name, slice_make(digest, 6));
	return x509_set_subject(certificate, AUTHORITY_ORGANIZATION, buffer_slice(&name)) &&
	       X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
}

bool authority_make_certificate(struct buffer *pem, struct slice key_pem, int64_t now,
                                struct error *error)
{
	SCOPED(key_release) EVP_PKEY *key = read_key(key_pem, error);
	SCOPED(x509_release) X509 *certificate = memory_require(X509_new());

	if (!key)
		return false;
	if (!X509_set_version(certificate, X509_VERSION_3) || !X509_set_pubkey(certificate, key) ||
	    !set_name(certificate) || !x509_renew(certificate, now - BACKDATE, now + LIFETIME) ||
	    !x509_add_extensions(certificate, certificate, extensions, COUNT_OF(extensions)) ||
	    !X509_sign(certificate, key, EVP_sha256()))
		return x509_fail(error, "cannot make the CA's certificate");
	x509_format(pem, certificate);
	return true;
}

static bool read_date(const ASN1_TIME *date, int64_t *wall)
{
	struct tm parts;

	if (!ASN1_TIME_to_tm(date, &parts))
		return false;
	*wall = timegm(&parts) * SECOND;
	return true;
}

static bool read_trusted(struct authority *authority, struct slice pem, struct error *error)
{
	static const char opening[] = "-----BEGIN CERTIFICATE-----";
	char no_passphrase[] = "";

	do {
		SCOPED(bio_release) BIO *bio = bio_reading(pem);

		if (authority->trusted_count == COUNT_OF(authority->trusted))
			return error_set(error, "there are more than two certificates for the CA");

		X509 *certificate = PEM_read_bio_X509(bio, NULL, NULL, no_passphrase);
		if (!certificate)
			return x509_fail(error, "the CA's certificate is damaged");
		authority->trusted[authority->trusted_count++] = certificate;
		if (X509_check_ca(certificate) != 1)
			return error_set(error, "the CA's certificate may not sign other certificates");
		pem = slice_skip(pem, pem.length - (size_t)BIO_pending(bio));
	} while (slice_find(pem, slice_of(opening)) < pem.length);
	return true;
}

static bool find_signer(struct authority *authority, struct error *error)
{
	X509 **trusted = authority->trusted;

	/*
	 * Otherwise the issuer would pass for the next CA of a rotation, and sandboxes would trust it.
	 */
	if (trusted[1] && X509_check_issued(trusted[1], trusted[0]) == X509_V_OK)
		return error_set(error, "the CA's certificate must come without its issuer's");
	for (size_t i = 0; i < authority->trusted_count; i++)
		if (X509_check_private_key(trusted[i], authority->key))
			authority->certificate = trusted[i];
	if (!authority->certificate)
		return x509_fail(error, "the CA's certificate does not belong to its key");
	ERR_clear_error();
	return (read_date(X509_get0_notBefore(authority->certificate), &authority->from) &&
	        read_date(X509_get0_notAfter(authority->certificate), &authority->until)) ||
	       x509_fail(error, "the CA's certificate is damaged");
}

struct authority *authority_load(struct slice certificate_pem, struct slice key_pem,
                                 struct error *error)
{
	SCOPED(authority_release) struct authority *authority = NEW(struct authority);

	authority->key = read_key(key_pem, error);
	if (!authority->key || !read_trusted(authority, certificate_pem, error) ||
	    !find_signer(authority, error))
		return NULL;
	return STEAL(authority);
}

struct authority *authority_copy_signer(const struct authority *authority)
{
	struct authority *copy = NEW(struct authority);

	*copy =
		(struct authority){.trusted_count = 1, .from = authority->from, .until = authority->until};
	copy->certificate = copy->trusted[0] = memory_require(X509_dup(authority->certificate));
	copy->key = memory_require(EVP_PKEY_up_ref(authority->key) ? authority->key : NULL);
	return copy;
}

void authority_free(struct authority *authority)
{
	if (!authority)
		return;
	for (size_t i = 0; i < authority->trusted_count; i++)
		X509_free(authority->trusted[i]);
	EVP_PKEY_free(authority->key);
	free(authority);
}

void authority_format(struct buffer *pem, const struct authority *authority)
{
	for (size_t i = 0; i < authority->trusted_count; i++)
		x509_format(pem, authority->trusted[i]);
}

static void write_fingerprint(struct buffer *json, const char *key, const X509 *certificate)
{
	uint8_t digest[EVP_MAX_MD_SIZE];
	unsigned length;
	char storage[2 * sizeof digest + 1];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	if (X509_digest(certificate, EVP_sha256(), digest, &length))
		hex_encode(&text, slice_make(digest, length));
	jsonw_string(json, key, buffer_slice(&text));
}

void authority_describe(struct buffer *json, const struct authority *authority)
{
	jsonw_open(json, NULL, '{');
	write_fingerprint(json, "signs", authority->certificate);
	jsonw_open(json, "trusted", '[');
	for (size_t i = 0; i < authority->trusted_count; i++)
		write_fingerprint(json, NULL, authority->trusted[i]);
	jsonw_close(json, ']');
	jsonw_close(json, '}');
}
