/* The secrets that one sandbox holds. All is borrowed. */
#pragma once

#include "base/secret.h"
#include "policy/decide/decide.h"

struct holding {
	const struct secret_spec *spec;
	struct slice placeholder;
	const struct secret *value; /* empty while its source fails */
};

struct wallet {
	const struct holding *holdings;
	size_t count;
};

/* NULL if it has no such placeholder. */
static inline const struct holding *wallet_find(const struct wallet *wallet,
                                                struct slice placeholder)
{
	size_t middle = placeholder.length / 2;

	for (size_t i = 0; i < wallet->count && placeholder.length; i++) {
		struct slice own = wallet->holdings[i].placeholder;
		/* Many share a length and a prefix, so one random byte spares most comparisons. */
		if (own.length == placeholder.length && own.data[middle] == placeholder.data[middle] &&
		    slice_equal(own, placeholder))
			return &wallet->holdings[i];
	}
	return NULL;
}
