#include "daemon/audit/chain.h"

#include "base/codec/encoding.h"
#include "base/memory.h"

#include <openssl/evp.h>

enum {
	LINK_BYTES = 8
};

struct audit_chain audit_chain_start(const struct audit_position *position)
{
	return (struct audit_chain){
		.position = *position,
		.sha256 = memory_require(EVP_MD_fetch(NULL, "SHA256", NULL)),
		.context = memory_require(EVP_MD_CTX_new()),
	};
}

void audit_chain_release(struct audit_chain *chain)
{
	EVP_MD_CTX_free(chain->context);
	EVP_MD_free(chain->sha256);
}

void audit_chain_end_line(struct audit_chain *chain, struct buffer *out, size_t start)
{
	struct audit_position *position = &chain->position;
	struct slice body = slice_skip(buffer_slice(out), start);

	/* Hashing fails only when memory runs out. */
	bool hashed = EVP_DigestInit_ex2(chain->context, chain->sha256, NULL) &&
	              EVP_DigestUpdate(chain->context, position->chain, sizeof position->chain) &&
	              EVP_DigestUpdate(chain->context, body.data, body.length) &&
	              EVP_DigestFinal_ex(chain->context, position->chain, NULL);
	memory_require(hashed ? position : NULL);

	buffer_add(out, SLICE(",\"link\":\""));
	hex_encode(out, slice_make(position->chain, LINK_BYTES));
	buffer_add(out, SLICE("\"}\n"));
	position->lines++;
	position->bytes += buffer_length(out) - start;
}
