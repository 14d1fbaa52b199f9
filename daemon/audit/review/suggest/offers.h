/* The catalogue's services as `suggest` can offer them: each form with its rules. */
#pragma once

#include "policy/policy.h"

struct offer {
	struct policy *policy; /* of one sandbox, which uses this form and nothing else */
	const struct service_use *use;
};

/* The forms of one service that a file could use without naming a host. */
struct service_offer {
	struct offer forms[2]; /* the reading one, then the writing one */
};

struct offers {
	struct service_offer *items;
	size_t count;
};

/* Fills zero offers from the catalogue that goes with this file, or for NULL with no file. */
MUST_USE bool offers_load(struct offers *offers, const char *path, struct error *error);
void offers_release(struct offers *offers);

bool offer_covers(const struct offer *offer, const struct target *target);

/* Whether a `git`, `graphql` or `mcp` entry of the service would judge the call's body. */
bool offer_binds(const struct offer *offer, const struct target *target);
