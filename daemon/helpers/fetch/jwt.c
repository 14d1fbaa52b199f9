#include "daemon/helpers/fetch/jwt.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "broker/sources/source.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

DEFINE_RELEASE(bio_release, BIO, BIO_free)
DEFINE_RELEASE(key_release, EVP_PKEY, EVP_PKEY_free)
DEFINE_RELEASE(digest_release, EVP_MD_CTX, EVP_MD_CTX_free)

/* RFC 7515, section 2: the URL alphabet, and no padding. */
static void add_part(struct buffer *out, struct slice bytes)
{
	SCOPED(buffer_release) struct buffer encoded = source_buffer();

	base64_encode(&encoded, bytes);
	for (const char *next = buffer_text(&encoded); *next && *next != '='; next++) {
		if (*next == '+' || *next == '/')
			buffer_add_byte(out, *next == '+' ? '-' : '_');
		else
			buffer_add_byte(out, *next);
	}
}

/* Passing an empty passphrase keeps OpenSSL from prompting for one. */
static EVP_PKEY *read_key(struct slice pem)
{
	SCOPED(bio_release) BIO *input = BIO_new_mem_buf(pem.data, (int)pem.length);

	return input ? PEM_read_bio_PrivateKey(input, NULL, NULL, (char *)"") : NULL;
}

bool jwt_sign(struct buffer *out, struct slice claims, struct slice key, const char *key_id,
              struct error *error)
{
	SCOPED(key_release) EVP_PKEY *signer = read_key(key);
	SCOPED(digest_release) EVP_MD_CTX *digest = EVP_MD_CTX_new();
	SCOPED(buffer_release) struct buffer header = source_buffer();
	SCOPED(buffer_release) struct buffer token = source_buffer();
	uint8_t signature[2048];
	size_t length = sizeof signature;

	if (!signer || !EVP_PKEY_is_a(signer, "RSA"))
		return error_set(error, "the key is not an RSA private key in PEM, without a passphrase");
	jsonw_open(&header, NULL, '{');
	jsonw_text(&header, "alg", "RS256");
	jsonw_text(&header, "typ", "JWT");
	if (key_id)
		jsonw_text(&header, "kid", key_id);
	jsonw_close(&header, '}');
	add_part(&token, buffer_slice(&header));
	buffer_add_byte(&token, '.');
	add_part(&token, claims);

	struct slice input = buffer_slice(&token);
	if (!digest || EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, signer) != 1 ||
	    EVP_DigestSign(digest, signature, &length, (const uint8_t *)input.data, input.length) != 1)
		return error_set(error, "cannot sign with the key");
	buffer_add(out, input);
	buffer_add_byte(out, '.');
	add_part(out, slice_make(signature, length));
	return true;
}

void jwt_add_times(struct buffer *claims)
{
	int64_t issued = clock_wall() - MINUTE;

	jsonw_number(claims, "iat", (uint64_t)(issued / SECOND));
	jsonw_number(claims, "exp", (uint64_t)((issued + 10 * MINUTE) / SECOND));
}
