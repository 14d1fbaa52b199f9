/*
 * Finds the end of a JSON string that arrives in pieces, and checks its content on the way: control
 * characters, escapes and, if asked, UTF-8 (RFC 3629).
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

/* The zero value is at the start of a string, or between two of its characters. */
struct string_scan {
	uint8_t step; /* private: what an unfinished escape or character still needs */
	bool is_invalid;
};

/*
 * Returns how many bytes of `text` come before the closing quote, which is all of them if the
 * string goes on. At a byte that is not allowed, it sets `is_invalid` and returns that position.
 */
MUST_USE size_t string_scan(struct string_scan *scan, struct slice text, bool checks_utf8);

/* The same, without the help of base/json/string_vector.h. */
MUST_USE size_t string_scan_scalar(struct string_scan *scan, struct slice text, bool checks_utf8);
