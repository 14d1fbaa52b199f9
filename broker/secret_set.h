/* The secrets that one sandbox may use, with their placeholders. Every pointer is borrowed. */
#pragma once

#include "base/secret.h"
#include "policy/decide/decide.h"

struct held_secret {
	const struct secret_spec *spec;
	struct slice placeholder;
	const struct secret *value; /* empty while the secret's source is failing */
};

struct secret_set {
	const struct held_secret *items;
	size_t count;
};

/* Returns the secret that has this placeholder, or NULL. */
static inline const struct held_secret *secret_set_find(const struct secret_set *secrets,
                                                        struct slice placeholder)
{
	size_t middle = placeholder.length / 2;

	for (size_t i = 0; i < secrets->count && placeholder.length; i++) {
		struct slice own = secrets->items[i].placeholder;
		/* Placeholders often share a length and a prefix, so compare one random byte first. */
		if (own.length == placeholder.length && own.data[middle] == placeholder.data[middle] &&
		    slice_equal(own, placeholder))
			return &secrets->items[i];
	}
	return NULL;
}
