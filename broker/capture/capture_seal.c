#include "broker/capture/capture_seal.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/memory.h"

#include <openssl/evp.h>

enum {
	NONCE_SIZE = 12,
	TAG_SIZE = 16,
	BOX_MAX = NONCE_SIZE + CAPTURE_TEXT_MAX + TAG_SIZE,
};

DEFINE_RELEASE(cipher_release, EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

static bool update(EVP_CIPHER_CTX *cipher, uint8_t *out, struct slice in)
{
	int length;

	return EVP_CipherUpdate(cipher, out, &length, (const uint8_t *)in.data, (int)in.length) == 1;
}

/* Encrypts or decrypts in place. `box` has the nonce, the text, and the tag to write or check. */
static bool transform(struct buffer *box, const struct secret *key, const char *identity,
                      bool seals)
{
	SCOPED(cipher_release) EVP_CIPHER_CTX *cipher = memory_require(EVP_CIPHER_CTX_new());
	size_t size = buffer_length(box);
	int unused;

	if (box->overflowed || size <= NONCE_SIZE + TAG_SIZE || key->length != CAPTURE_KEY_SIZE)
		return false;

	uint8_t *nonce = (uint8_t *)box->data, *text = nonce + NONCE_SIZE;
	uint8_t *tag = nonce + size - TAG_SIZE;
	return EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL,
	                         (const uint8_t *)secret_reveal(key).data, nonce, seals) == 1 &&
	       update(cipher, NULL, SLICE(CAPTURE_PREFIX)) &&
	       update(cipher, NULL, slice_of(identity)) &&
	       update(cipher, text, slice_make(text, (size_t)(tag - text))) &&
	       (seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag) == 1) &&
	       EVP_CipherFinal_ex(cipher, tag, &unused) == 1 &&
	       (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag) == 1);
}

bool capture_seal(struct buffer *out, const struct secret *key, const char *identity,
                  struct slice token)
{
	SCOPED(buffer_release) struct buffer box = {.limit = BOX_MAX, .sensitive = true};
	char nonce[NONCE_SIZE], tag[TAG_SIZE] = {0};

	random_fill(nonce, sizeof nonce);
	buffer_add(&box, slice_make(nonce, sizeof nonce));
	buffer_add(&box, token);
	buffer_add(&box, slice_make(tag, sizeof tag));
	if (!transform(&box, key, identity, true))
		return false;
	buffer_add_text(out, CAPTURE_PREFIX);
	hex_encode(out, buffer_slice(&box));
	return !out->overflowed;
}

bool capture_open(struct buffer *out, const struct secret *key, const char *identity,
                  struct slice placeholder)
{
	SCOPED(buffer_release) struct buffer box = {.limit = BOX_MAX, .sensitive = true};

	if (!slice_take_prefix(&placeholder, SLICE(CAPTURE_PREFIX)) || !hex_decode(&box, placeholder) ||
	    !transform(&box, key, identity, false))
		return false;
	buffer_truncate(&box, buffer_length(&box) - TAG_SIZE);
	buffer_add(out, slice_skip(buffer_slice(&box), NONCE_SIZE));
	return !out->overflowed;
}

struct slice capture_next_placeholder(struct slice *text)
{
	struct slice rest = slice_skip(*text, slice_find(*text, SLICE(CAPTURE_PREFIX)));
	size_t length = strlen(CAPTURE_PREFIX);

	while (length < rest.length && slice_has(SLICE("0123456789abcdef"), rest.data[length]))
		length++;
	*text = slice_skip(rest, length);
	return slice_head(rest, length);
}
