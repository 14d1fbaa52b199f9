/*
 * Skips valid content of a JSON string with AVX2 or NEON, if the processor has one of them. It is
 * the fast path of base/json/string_scan.h.
 */
#pragma once

#include "base/slice.h"

enum {
	STRING_VECTOR_BLOCK = 64
};

/* Opens no file, so a confined process may call it. */
bool string_vector_is_supported(void);

/*
 * Returns the length of a run of whole, valid characters and escapes at the front of `text`. The
 * run ends at the closing quote, or within one block of an invalid byte or of the end of `text`.
 * It is empty if the processor is not supported.
 */
MUST_USE size_t string_vector_skip(struct slice text, bool checks_utf8);
