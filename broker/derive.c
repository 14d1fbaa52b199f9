#include "broker/derive.h"

#include "base/memory.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

static const struct shape token_shape = {
	.parts = {{SLICE_INIT("kmt_"), SLICE_INIT(SHAPE_ALPHANUMERIC), 40}},
	.count = 1,
};
static const struct shape placeholder_shape = {
	.parts = {{SLICE_INIT("keymoat_"), SLICE_INIT(SHAPE_ALPHANUMERIC), 40}},
	.count = 1,
};

/* The input of a derivation. Different purposes give unrelated results. */
struct subject {
	const char *purpose;
	const struct sandbox *sandbox;
	const char *secret_name; /* NULL for a token */
};

/* Each field is prefixed with its length, so that no two subjects give the same message. */
static void derive_block(uint8_t block[SHA256_DIGEST_LENGTH], struct slice key,
                         const struct subject *subject, uint32_t number)
{
	SCOPED(buffer_release) struct buffer message = buffer_growing(SIZE_MAX);

	buffer_add_counted(&message, slice_of(subject->purpose), 4);
	buffer_add_counted(&message, slice_of(subject->sandbox->name), 4);
	buffer_add_number(&message, subject->sandbox->generation, 8);
	buffer_add_counted(&message, slice_of(subject->secret_name), 4);
	buffer_add_number(&message, number, 4);

	struct slice bytes = buffer_slice(&message);
	memory_require(HMAC(EVP_sha256(), key.data, (int)key.length, (const uint8_t *)bytes.data,
	                    bytes.length, block, NULL));
}

static void derive(struct buffer *out, const struct secret *key, const struct subject *subject,
                   const struct shape *shape)
{
	uint8_t block[SHA256_DIGEST_LENGTH];
	size_t used = 0;

	for (const struct shape_part *part = shape->parts; part < shape->parts + shape->count; part++) {
		struct slice alphabet = part->alphabet;

		buffer_add(out, part->fixed);
		for (size_t missing = part->length; missing; used++) {
			if (used % sizeof block == 0)
				derive_block(block, secret_reveal(key), subject, (uint32_t)(used / sizeof block));
			/* Using the highest byte values would favour the start of the alphabet. */
			if (block[used % sizeof block] < 256 - 256 % alphabet.length) {
				buffer_add_byte(out, alphabet.data[block[used % sizeof block] % alphabet.length]);
				missing--;
			}
		}
	}
	explicit_bzero(block, sizeof block);
}

void derive_token(struct buffer *out, const struct secret *installation_key,
                  const struct sandbox *sandbox)
{
	derive(out, installation_key, &(struct subject){"keymoat token 1", sandbox, NULL},
	       &token_shape);
}

void derive_placeholder(struct buffer *out, const struct secret *installation_key,
                        const struct sandbox *sandbox, const struct secret_spec *secret)
{
	derive(out, installation_key, &(struct subject){"keymoat placeholder 1", sandbox, secret->name},
	       secret->shape ? secret->shape : &placeholder_shape);
}

void derive_capture_key(struct secret *out, const struct secret *installation_key,
                        const struct sandbox *sandbox)
{
	uint8_t block[SHA256_DIGEST_LENGTH];

	derive_block(block, secret_reveal(installation_key),
	             &(struct subject){"keymoat capture key 1", sandbox, NULL}, 0);
	secret_assign(out, slice_make(block, sizeof block));
	explicit_bzero(block, sizeof block);
}
