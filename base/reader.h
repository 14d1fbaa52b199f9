/*
 * A bounds-checked reader of binary input. A read past the end returns zero or the empty slice and
 * sets `failed` permanently, so a parser can read all its fields and check once.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

struct reader {
	struct slice rest;
	bool failed;
};

static inline struct reader reader_of(struct slice input)
{
	return (struct reader){.rest = input};
}

struct slice reader_bytes(struct reader *reader, size_t count);

/* Copies the next `count` bytes to `out`. On failure, it fills `out` with zeros. */
void reader_copy(struct reader *reader, void *out, size_t count);

/* Reads a big-endian number of `width` bytes. `width` is at most eight. */
uint64_t reader_number(struct reader *reader, size_t width);

/* Reads a length of `width` bytes and then that many bytes, as buffer_add_counted() writes them. */
struct slice reader_counted(struct reader *reader, size_t width);

/* Whether every read succeeded and nothing is left. */
MUST_USE bool reader_finished(const struct reader *reader);
