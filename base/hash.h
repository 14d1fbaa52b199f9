/* Random bytes, and a keyed hash for tables whose keys a sandbox chooses. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

/* Fills `out` from the kernel's generator. If that fails, the process exits. */
void random_fill(void *out, size_t count);

/* SipHash-2-4. */
uint64_t hash_keyed(const uint64_t key[2], struct slice bytes);

/* SipHash-2-4 with a random key that lasts as long as the process. */
uint64_t hash_bytes(struct slice bytes);
