/* The leaks that have been found in one call, and the words that report them. */
#pragma once

#include "base/buffer.h"
#include "daemon/inspect/leak/leak_values.h"
#include "daemon/inspect/leak/shapes.h"

enum {
	LEAKS_LISTED_MAX = 16
};

enum leak_place {
	LEAK_IN_URL,
	LEAK_IN_FIELD,
	LEAK_IN_BODY, /* or in a WebSocket's message */
};

/* It holds no part of the value. */
struct leak {
	enum leak_place place;
	struct slice secret;                /* the name, if a known value matched */
	const struct credential_kind *kind; /* otherwise */
	char fingerprint[FINGERPRINT_LENGTH + 1];
};

/* Set the first four members, of which `values` and `is_placeholder` may be NULL. */
struct leaks {
	struct arena *arena;
	struct leak_values *values;
	bool (*is_placeholder)(const struct leaks *leaks, struct slice token);
	/* `name` is a secret's name or a fingerprint. */
	bool (*is_exempt)(const struct leaks *leaks, struct slice name);

	struct leak *items; /* each once */
	size_t count;
};

/* Returns false if the leak is exempt. */
bool leaks_add(struct leaks *leaks, const struct leak *leak);

/* Writes a JSON array, under `key` unless that is NULL. `is_prompt` describes the call's body. */
void leaks_write(const struct leaks *leaks, const char *key, bool is_prompt, struct buffer *out);

/* Returns the cause of a refusal, in the arena. There must be a leak. */
const char *leaks_describe(const struct leaks *leaks);
