/* Judges packages by the `packages` sections of a sandbox and of its ancestors. Pure. */
#pragma once

#include "policy/policy.h"

/* For an age that is not known. A version from the future has the age 0. */
#define PACKAGE_AGE_UNKNOWN INT64_C(-1)

/* In order from the least strict to the strictest. */
enum package_ruling {
	PACKAGE_ALLOWED,
	PACKAGE_NEEDS_AGE, /* refused, unless the age is learned */
	PACKAGE_TOO_YOUNG,
	PACKAGE_UNNAMED, /* the route does not say which package it gives */
	PACKAGE_DENIED,
};

struct package_verdict {
	enum package_ruling ruling;
	const struct package_rules *rules; /* that decided; NULL if it is allowed */
};

/* What the target asks of the sandbox's registries. The result lives in `arena` and the target. */
struct package_route package_route_of(const struct sandbox *sandbox, const struct target *target,
                                      struct arena *arena);

/* `published` is a wall time, or 0 if it is not known. */
int64_t package_age(int64_t published, int64_t now);

/* Without a version, this judges what holds for all versions. NULL is an unnamed package. */
struct package_verdict package_judge(const struct sandbox *sandbox, const struct package *package,
                                     int64_t age);

/* Judges a call. Metadata is refused only for a package that is denied as a whole. */
struct package_verdict package_judge_route(const struct sandbox *sandbox,
                                           const struct package_route *route, int64_t age);

/* Whether some version of the package may have to be removed from its metadata. */
bool package_is_filtered(const struct sandbox *sandbox, const struct package *package);

/* Says why the verdict refuses, as a clause in `arena`. */
const char *package_explain(struct package_verdict verdict, const struct package *package,
                            int64_t published, struct arena *arena);
