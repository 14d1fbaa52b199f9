#include "certs/x509.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"

#include <limits.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

enum {
	PEM_LINE_BYTES = 48
};

DEFINE_RELEASE(name_release, X509_NAME, X509_NAME_free)
DEFINE_RELEASE(extension_release, X509_EXTENSION, X509_EXTENSION_free)

BIO *bio_reading(struct slice bytes)
{
	return memory_require(
		BIO_new_mem_buf(bytes.length ? bytes.data : "", (int)size_min(bytes.length, INT_MAX)));
}

BIO *bio_writing(void)
{
	return memory_require(BIO_new(BIO_s_secmem()));
}

struct slice bio_written(BIO *bio)
{
	char *data = NULL;
	long length = BIO_get_mem_data(bio, &data);

	return slice_make(data, (size_t)length);
}

bool x509_fail(struct error *error, const char *what)
{
	const char *cause = ERR_reason_error_string(ERR_peek_last_error());

	ERR_clear_error();
	return error_set(error, "%s: %s", what, cause ? cause : "OpenSSL names no cause");
}

bool x509_renew(X509 *certificate, int64_t from, int64_t until)
{
	uint8_t serial[16];

	random_fill(serial, sizeof serial);
	/* A serial number must be positive, and have no leading zero (RFC 5280, 4.1.2.2). */
	serial[0] = (serial[0] & 0x3f) | 0x40;
	return ASN1_STRING_set(X509_get_serialNumber(certificate), serial, sizeof serial) &&
	       ASN1_TIME_set(X509_getm_notBefore(certificate), (time_t)(from / SECOND)) &&
	       ASN1_TIME_set(X509_getm_notAfter(certificate), (time_t)(until / SECOND));
}

bool x509_add_extensions(X509 *certificate, X509 *issuer, const struct x509_extension *extensions,
                         size_t count)
{
	X509V3_CTX context = {0};

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (size_t i = 0; i < count; i++) {
		SCOPED(extension_release)
		X509_EXTENSION *extension =
			X509V3_EXT_nconf_nid(NULL, &context, extensions[i].nid, extensions[i].value);
		if (!extension || !X509_add_ext(certificate, extension, -1))
			return false;
	}
	return true;
}

static bool add_name_part(X509_NAME *name, int nid, struct slice value)
{
	return X509_NAME_add_entry_by_NID(name, nid, MBSTRING_UTF8, (const uint8_t *)value.data,
	                                  (int)value.length, -1, 0);
}

bool x509_set_subject(X509 *certificate, const char *organization, struct slice common_name)
{
	SCOPED(name_release) X509_NAME *name = memory_require(X509_NAME_new());
	bool fits = common_name.length > 0 && common_name.length <= ub_common_name;

	return add_name_part(name, NID_organizationName, slice_of(organization)) &&
	       (!fits || add_name_part(name, NID_commonName, common_name)) &&
	       X509_set_subject_name(certificate, name);
}

void x509_format_der(struct buffer *pem, struct slice der)
{
	buffer_add_text(pem, "-----BEGIN CERTIFICATE-----\n");
	for (; der.length; der = slice_skip(der, PEM_LINE_BYTES)) {
		uint8_t line[PEM_LINE_BYTES / 3 * 4 + 1];
		int length = EVP_EncodeBlock(line, (const uint8_t *)der.data,
		                             (int)size_min(der.length, PEM_LINE_BYTES));

		buffer_add(pem, slice_make(line, (size_t)length));
		buffer_add_byte(pem, '\n');
	}
	buffer_add_text(pem, "-----END CERTIFICATE-----\n");
}

void x509_format(struct buffer *pem, const X509 *certificate)
{
	uint8_t *der = NULL;
	int length = i2d_X509(certificate, &der);

	x509_format_der(pem, slice_make(memory_require(der), (size_t)length));
	OPENSSL_free(der);
}
