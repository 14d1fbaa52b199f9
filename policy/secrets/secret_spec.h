/* A secret as the configuration defines it. */
#pragma once

#include "policy/rules/rule_set.h"
#include "policy/secrets/place.h"
#include "policy/secrets/shape.h"
#include "policy/secrets/source.h"

/* A header that keymoat adds. The secret's value goes between `before` and `after`. */
struct injection {
	struct place place;
	struct slice before, after;
};

/* Says where a value comes from and where it may go. The policy never holds the value. */
struct secret_spec {
	const char *name; /* the variable that the sandbox sees */
	size_t index;     /* in policy.secrets */
	struct source_spec from;
	struct places places;           /* the `in` key */
	struct places known_places;     /* every place in which its service accepts a credential */
	const struct injection *inject; /* the header to add if the placeholder is absent, or NULL */
	bool allows_foreign;
	const struct rule_set *to;
	/*
	 * If several uses of services define the secret, this has the `places` and `to` of each. A
	 * place then applies only to the destinations of the same use.
	 */
	const struct secret_spec *by_use;
	size_t by_use_count;
	const struct shape *shape;          /* of its placeholders; NULL for keymoat's own */
	const struct service_spec *service; /* the first service that defines the secret, or NULL */
	/* The file sets these keys, so no service changes them. */
	bool has_own_from, has_own_to, has_own_in;
	const char *source; /* "keymoat.yaml:12" */
	bool is_login;      /* `from` is a login on this machine, because the variable is not set */
	bool is_file_only;  /* its placeholder is in a project's file, and in no variable or login */
	bool withheld; /* the sandbox of `keymoat run` does not hold the secret, so it is never read */
};
