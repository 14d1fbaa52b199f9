/* A made-up key, for the targets that check that no key leaks. */
#pragma once

#include "tests/fuzz/fuzz.h"

#define SECRET "made-up/Key+0123"

/* Whether the bytes contain the key, verbatim or in the encodings that origins most often use. */
static inline bool secret_shows(struct slice bytes)
{
	return fuzz_holds(bytes, SLICE(SECRET)) || fuzz_holds(bytes, SLICE("made-up%2FKey%2B0123")) ||
	       fuzz_holds(bytes, SLICE("made-up\\/Key+0123")) ||
	       fuzz_holds(bytes, SLICE("bWFkZS11cC9LZXkrMDEyM"));
}

/* Whether the bytes contain a recognizable part of the key, in one of those encodings. */
static inline bool secret_is_hinted(struct slice bytes)
{
	return fuzz_holds(bytes, SLICE("e-u")) || fuzz_holds(bytes, SLICE("ey+")) ||
	       fuzz_holds(bytes, SLICE("ey%")) || fuzz_holds(bytes, SLICE("ZS11"));
}

/*
 * Replaces each 0xfd or 0xfe, and the seven bytes after it, with the first or second half of the
 * key. The input keeps its length, and the fuzzer can move the halves around.
 */
static inline struct slice secret_spell(struct slice input)
{
	char *bytes = (char *)fuzz_copy(input).data;

	for (size_t i = 0; i + 8 <= input.length; i++)
		if (bytes[i] == '\xfd' || bytes[i] == '\xfe')
			memcpy(bytes + i, &SECRET[bytes[i] == '\xfd' ? 0 : 8], 8);
	return slice_make(bytes, input.length);
}
