#include "base/secret.h"

#include <stdlib.h>

void secret_assign(struct secret *secret, struct slice value)
{
	struct secret copy = {slice_duplicate(value), value.length};

	secret_release(secret);
	*secret = copy;
}

void secret_release(struct secret *secret)
{
	if (secret->bytes)
		explicit_bzero(secret->bytes, secret->length);
	free(secret->bytes);
	*secret = (struct secret){0};
}

bool secret_matches(const struct secret *secret, struct slice guess)
{
	volatile unsigned char difference = 0;

	if (secret->length == 0 || secret->length != guess.length)
		return false;
	for (size_t i = 0; i < guess.length; i++)
		difference |= (unsigned char)(secret->bytes[i] ^ guess.data[i]);
	return difference == 0;
}
