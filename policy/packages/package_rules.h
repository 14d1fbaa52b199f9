/* One `packages` section, as a loaded policy holds it. */
#pragma once

#include "policy/packages/registry.h"
#include "policy/rules/name_list.h"

/* A list of packages and versions. A zeroed list is empty. */
struct package_list {
	struct names whole;     /* the items without a version */
	struct names versions;  /* those with one */
	struct names versioned; /* the same, without their versions */
};

struct package_rules {
	int64_t min_age; /* 0 for none */
	const char *min_age_text;
	struct package_list except, deny;
	const struct registry *registries; /* those that it covers even without their service */
	const char *source;                /* "keymoat.yaml:12" */
};

/* The sections that a sandbox has or inherits. Each one must allow a version. */
struct package_rule_sets {
	const struct package_rules *const *items;
	size_t count;
};

/* The pattern's text must have at most NAME_PATTERN_MAX bytes. */
void package_list_add(struct store *store, struct package_list *list,
                      const struct package *pattern);

/* Whether the list has the whole package, or the version that is given. */
bool package_list_has(const struct package_list *list, const struct package *package);

/* Whether the list has single versions of the package. */
bool package_list_has_versions(const struct package_list *list, const struct package *package);
