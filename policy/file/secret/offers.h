/* Offers: values in a project's files that a run would broker, if they have a destination. */
#pragma once

#include "policy/file/sandbox/extends.h"

struct offer {
	const char *name;
	const char *path, *digest; /* only the value with this digest is ever read: see redact.h */
	const char *to;            /* a rule that the file itself gives, or NULL */
	bool adds_secret;          /* the sandbox does not hold the secret yet, and is to hold it */
	bool is_used;              /* a service that the sandbox uses defines the secret */
};

void offer_add(struct buffer *overlay, const struct offer *offer);

/* Makes each offer the source of its secret. Skips a new secret that would have no destination. */
MUST_USE bool offers_read(struct loader *loader, struct sandbox_builder *builder);
