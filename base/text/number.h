/* Parses numbers in text. It accepts no sign, space or prefix, and fails on overflow. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

MUST_USE bool number_parse(struct slice digits, uint64_t most, uint64_t *number);
MUST_USE bool number_parse_hex(struct slice digits, uint64_t most, uint64_t *number);

/* The value of a hexadecimal digit, or -1. */
int number_digit(char c);

/* Parses a duration of at most ten years, such as "30s", "250ms", "15m", "1h" or "90d". */
MUST_USE bool number_parse_duration(struct slice text, int64_t *milliseconds);

/* For error messages: describes what number_parse_duration() accepts. */
#define NUMBER_DURATION_WANTED "a duration no longer than ten years, such as 30s, 10m or 7d"

/* Parses a size such as "512", "512B", "4KiB" or "1TiB". kB, MB, GB and TB are powers of 1000. */
MUST_USE bool number_parse_size(struct slice text, uint64_t *bytes);

/* Parses a count such as "600", "50k", "2M" or "1G". */
MUST_USE bool number_parse_count(struct slice text, uint64_t *count);

/* Parses the period after a rate's slash: "s", "min", "h", "day", or a duration above zero. */
MUST_USE bool number_parse_period(struct slice text, int64_t *milliseconds);
