/* Loads the services that `audit suggest` can offer, with the rules of each of their forms. */
#pragma once

#include "policy/policy.h"

struct offer {
	struct policy *policy; /* of one sandbox, which uses this form and nothing else */
	const struct service_use *use;
};

/* The forms of one service that a file could use without naming a host. */
struct service_offer {
	struct offer forms[2]; /* the read-only form, then the -write form */
};

struct offers {
	struct service_offer *items;
	size_t count;
};

/* Fills zeroed offers from the catalogue of the configuration at `path`, which may be NULL. */
MUST_USE bool offers_load(struct offers *offers, const char *path, struct error *error);
void offers_release(struct offers *offers);

bool offer_covers(const struct offer *offer, const struct target *target);

/* Whether a `git`, `graphql` or `mcp` entry of the service would judge the call's body. */
bool offer_binds(const struct offer *offer, const struct target *target);
