/* The format of a service's tokens, such as "sk-<48 hex>". Placeholders are given that format. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define SHAPE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define SHAPE_ALPHANUMERIC SHAPE_LETTERS "0123456789"

enum {
	SHAPE_PARTS_MAX = 8
};

/* The fixed text, then `length` characters of the alphabet. */
struct shape_part {
	struct slice fixed, alphabet;
	size_t length;
};

struct shape {
	struct slice text; /* as it was written */
	struct shape_part parts[SHAPE_PARTS_MAX];
	size_t count;
};

/* The result is allocated in `arena`. */
MUST_USE const struct shape *shape_parse(struct slice text, struct arena *arena,
                                         struct error *error);
