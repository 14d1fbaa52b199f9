/* A secret as the configuration defines it. */
#pragma once

#include "policy/rules/rule_set.h"
#include "policy/secrets/place.h"
#include "policy/secrets/shape.h"
#include "policy/secrets/source.h"

/* A header to add, with the value between two texts. */
struct injection {
	struct place place;
	struct slice before, after;
};

/* Says where a value comes from and where it may go. The policy never holds the value. */
struct secret_spec {
	const char *name; /* the variable that the sandbox sees */
	size_t index;     /* in policy.secrets */
	struct source_spec from;
	struct places places;           /* its `in` */
	struct places known_places;     /* all in which its service takes a credential */
	const struct injection *inject; /* NULL unless it is added where its placeholder is absent */
	bool allows_foreign;
	const struct rule_set *to;
	/* Where several uses know it, the `places` and `to` of each: a place holds only on those. */
	const struct secret_spec *by_use;
	size_t by_use_count;
	const struct shape *shape;                 /* of its placeholders; NULL for keymoat's own */
	const struct service_spec *service;        /* the first that knows the variable, or NULL */
	bool has_own_from, has_own_to, has_own_in; /* written in the file, so no service changes them */
	const char *source;                        /* "keymoat.yaml:12" */
	bool is_login; /* `from` is one of the service's, since the variable is not set */
	bool withheld; /* a private daemon's sandbox does not hold it, so it is never read */
};
