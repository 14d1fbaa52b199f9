/* The one parser of numbers in text: digits only, with no sign, space or prefix, and no wrap. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

MUST_USE bool number_parse(struct slice digits, uint64_t most, uint64_t *number);
MUST_USE bool number_parse_hex(struct slice digits, uint64_t most, uint64_t *number);

/* The value of a hexadecimal digit, or -1. */
int number_digit(char c);

/* "30s", "250ms", "15m", "1h" or "90d", in milliseconds. At most ten years. */
MUST_USE bool number_parse_duration(struct slice text, int64_t *milliseconds);

/* What an error asks for where that fails. */
#define NUMBER_DURATION_WANTED "a duration no longer than ten years, such as 30s, 10m or 7d"

/* "512", "512B", "4KiB", "50MiB", "20GiB" or "1TiB"; also kB, MB, GB and TB, in thousands. */
MUST_USE bool number_parse_size(struct slice text, uint64_t *bytes);

/* "600", "50k", "2M" or "1G". */
MUST_USE bool number_parse_count(struct slice text, uint64_t *count);

/* What follows the slash of a rate: "s", "min", "h", "day", or a duration that is not zero. */
MUST_USE bool number_parse_period(struct slice text, int64_t *milliseconds);
