/* Grants, which are allow rules that an operator added to a running daemon. */
#pragma once

#include "policy/policy.h"

#include <stdatomic.h>

enum {
	GRANTS_FOR_EACH_SANDBOX = 256
};

struct grant {
	const struct rule_set *rules;      /* a set with one rule */
	const _Atomic uint64_t *uses_left; /* NULL if uses are not counted */
	struct address alias; /* the alias of `alias_name`, for a tcp:// name; otherwise zero */
	struct host alias_name;
	const struct grant *next; /* the sandbox's next grant, oldest first */
};

/* Returns the sandbox's oldest grant, or NULL. */
static inline const struct grant *sandbox_grants(const struct sandbox *sandbox)
{
	const struct table *grants = sandbox->policy->grants;

	return grants && grants->count ? table_get(grants, slice_of(sandbox->name)) : NULL;
}

static inline struct rule_sets grant_rules(const struct grant *grant)
{
	return (struct rule_sets){&grant->rules, 1};
}

static inline bool grant_is_spent(const struct grant *grant)
{
	return grant->uses_left && atomic_load(grant->uses_left) == 0;
}
