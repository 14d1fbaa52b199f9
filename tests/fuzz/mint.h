/* A certificate authority in memory, for the targets that need leaves. */
#pragma once

#include "base/os/clock.h"
#include "certs/authority.h"
#include "certs/leaf.h"
#include "tests/fuzz/fuzz.h"

/* Never freed. Adds the CA's certificate to `roots`. */
static inline struct leaf_mint *mint_make(struct buffer *roots)
{
	static struct authority *authority;
	struct buffer *key = fuzz_buffer();
	struct error error;

	REQUIRE(authority_make_key(key, &error));
	REQUIRE(authority_make_certificate(roots, buffer_slice(key), clock_wall(), &error));
	authority = authority_load(buffer_slice(roots), buffer_slice(key), &error);
	REQUIRE(authority);
	return leaf_mint_new(authority, &error);
}
