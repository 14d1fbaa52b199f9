/*
 * Sandboxes made at run time. Each follows one in the file, its template, and shares that one's
 * rules, so adding one takes constant time. They are the only part of a policy that changes, and
 * the lookups of policy.h find them.
 */
#pragma once

#include "policy/sandboxes/sandbox_spec.h"

enum {
	DYNAMIC_SANDBOXES_MAX = 10000
};

struct dynamic_sandbox {
	struct sandbox sandbox; /* its index is below `sandbox_count` + DYNAMIC_SANDBOXES_MAX */
	struct sandbox_spec spec;
	struct slice ancestors; /* a JSON array of their names in the file, nearest first; or empty */
	struct listener_spec *listeners; /* as many as the charter has */
	struct network *sources;         /* likewise */
	size_t child_count;
	struct link link;   /* in policy.made, where a parent comes before its children */
	struct arena arena; /* for all that ends with it */
};

/* Whether the policy has the charter's template and its parent. */
bool dynamic_sandbox_has_template_and_parent(const struct policy *policy,
                                             const struct sandbox_spec *spec);

/* Copies the charter. It fails, and changes nothing, if something that it needs is taken. */
MUST_USE struct dynamic_sandbox *
dynamic_sandbox_add(struct policy *policy, const struct sandbox_spec *spec, struct error *error);

/* Frees it. Its children must have gone. */
void dynamic_sandbox_remove(struct policy *policy, struct dynamic_sandbox *dynamic);

/* 0 for NULL and for a sandbox of the file. */
uint64_t sandbox_nonce(const struct sandbox *sandbox);

bool sandbox_descends_from(const struct sandbox *sandbox, const struct sandbox *ancestor);

/* Each begins at NULL, and gives those of the file first. */
const struct sandbox *policy_next_sandbox(const struct policy *policy, const struct sandbox *last);
const struct listener_spec *policy_next_listener(const struct policy *policy,
                                                 const struct listener_spec *last);

#define POLICY_EACH_SANDBOX(item, policy)                                                          \
	for (const struct sandbox *(item) = NULL; ((item) = policy_next_sandbox((policy), (item)));)

#define POLICY_EACH_LISTENER(item, policy)                                                         \
	for (const struct listener_spec *(item) = NULL;                                                \
	     ((item) = policy_next_listener((policy), (item)));)
