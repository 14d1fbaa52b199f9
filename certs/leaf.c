#include "certs/leaf.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "certs/authority.h"
#include "certs/x509.h"

#include <openssl/x509v3.h>

/* A leaf is used for this long before and after it is issued. Its validity adds the margin. */
#define SERVES_BEFORE HOUR
#define SERVES_AFTER (28 * DAY)
#define CLOCK_MARGIN (2 * DAY)

struct leaf_mint {
	struct authority *authority;
	EVP_PKEY *key;
	/* Setting a public key costs several signatures, so one certificate is edited for each leaf. */
	X509 *draft;
};

static const struct x509_extension extensions[] = {
	{NID_basic_constraints, "critical,CA:FALSE"},
	{NID_key_usage, "critical,digitalSignature"},
	{NID_ext_key_usage, "serverAuth"},
	{NID_subject_key_identifier, "hash"},
	{NID_authority_key_identifier, "keyid,issuer"},
};

DEFINE_RELEASE(names_release, GENERAL_NAMES, GENERAL_NAMES_free)

bool leaf_mint_set_authority(struct leaf_mint *mint, const struct authority *authority,
                             struct error *error)
{
	SCOPED(x509_release) X509 *draft = memory_require(X509_new());

	if (!mint->key || !X509_set_version(draft, X509_VERSION_3) ||
	    !X509_set_pubkey(draft, mint->key) ||
	    !X509_set_issuer_name(draft, X509_get_subject_name(authority->certificate)) ||
	    !x509_add_extensions(draft, authority->certificate, extensions, COUNT_OF(extensions)))
		return x509_fail(error, "cannot prepare leaf certificates");
	X509_free(mint->draft);
	mint->draft = STEAL(draft);
	authority_free(mint->authority);
	mint->authority = authority_copy_signer(authority);
	return true;
}

bool leaf_mint_signs_with(const struct leaf_mint *mint, const struct authority *authority)
{
	return X509_cmp(mint->authority->certificate, authority->certificate) == 0;
}

struct leaf_mint *leaf_mint_new(const struct authority *authority, struct error *error)
{
	struct leaf_mint *mint = NEW(struct leaf_mint);

	mint->key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
	if (leaf_mint_set_authority(mint, authority, error))
		return mint;
	leaf_mint_free(mint);
	return NULL;
}

void leaf_mint_free(struct leaf_mint *mint)
{
	if (!mint)
		return;
	authority_free(mint->authority);
	X509_free(mint->draft);
	EVP_PKEY_free(mint->key);
	free(mint);
}

/* Adds the bytes that an i2d function allocated, and frees them. */
static bool add_der(struct buffer *out, uint8_t *der, int length)
{
	if (length <= 0)
		return false;
	buffer_add(out, slice_make(der, (size_t)length));
	OPENSSL_clear_free(der, (size_t)length);
	return !out->overflowed;
}

bool leaf_mint_export_key(const struct leaf_mint *mint, struct buffer *out)
{
	uint8_t *der = NULL;
	int length = i2d_PrivateKey(mint->key, &der);

	out->sensitive = true;
	return add_der(out, der, length);
}

static bool set_alternative_name(X509 *certificate, const struct host *host)
{
	SCOPED(names_release) GENERAL_NAMES *names = memory_require(GENERAL_NAMES_new());
	GENERAL_NAME *name = memory_require(GENERAL_NAME_new());
	bool address = host_is_address(host);
	ASN1_STRING *value =
		memory_require(ASN1_STRING_type_new(address ? V_ASN1_OCTET_STRING : V_ASN1_IA5STRING));
	struct slice bytes =
		address ? slice_make(host->address.bytes, host->address.family == ADDRESS_V4 ? 4 : 16)
				: host_slice(host);

	GENERAL_NAME_set0_value(name, address ? GEN_IPADD : GEN_DNS, value);
	if (!sk_GENERAL_NAME_push(names, name)) {
		GENERAL_NAME_free(name);
		return false;
	}
	return ASN1_STRING_set(value, bytes.data, (int)bytes.length) &&
	       X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, X509V3_ADD_REPLACE) == 1;
}

/* Limits a span to the dates on which the CA is valid. */
static struct leaf_span within(const struct authority *authority, int64_t from, int64_t until)
{
	return (struct leaf_span){from > authority->from ? from : authority->from,
	                          until < authority->until ? until : authority->until};
}

static bool check_dates(const struct authority *authority, int64_t now, struct error *error)
{
	char storage[64];
	struct buffer dates = buffer_fixed(storage, sizeof storage);

	if (now >= authority->from && now < authority->until)
		return true;
	clock_format(&dates, authority->from);
	buffer_add_text(&dates, " to ");
	clock_format(&dates, authority->until);
	return error_set(error, "the CA is not valid now, only from %s", buffer_text(&dates));
}

bool leaf_mint_issue(struct leaf_mint *mint, const struct host *host, int64_t now,
                     struct buffer *out, struct leaf_span *span, struct error *error)
{
	const struct authority *authority = mint->authority;

	if (!check_dates(authority, now, error))
		return false;
	*span = within(authority, now - SERVES_BEFORE, now + SERVES_AFTER);

	struct leaf_span dates =
		within(authority, span->from - CLOCK_MARGIN, span->until + CLOCK_MARGIN);
	if (!x509_renew(mint->draft, dates.from, dates.until) ||
	    !x509_set_subject(mint->draft, "keymoat", host_slice(host)) ||
	    !set_alternative_name(mint->draft, host) ||
	    !X509_sign(mint->draft, authority->key, EVP_sha256()))
		return x509_fail(error, "cannot mint a leaf certificate");

	uint8_t *der = NULL;
	int length = i2d_X509(mint->draft, &der);
	return add_der(out, der, length) || error_set(error, "cannot encode a leaf certificate");
}
