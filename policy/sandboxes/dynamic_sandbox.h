/*
 * Adds and removes sandboxes at run time. Each is based on a template, which is a sandbox in the
 * file. It shares the template's rules, so adding one takes constant time. These sandboxes are the
 * only part of a policy that changes, and the lookups in policy.h find them.
 */
#pragma once

#include "policy/policy.h"

enum {
	DYNAMIC_SANDBOXES_MAX = 10000
};

/* Whether the policy has the template and the parent that `spec` names. */
bool dynamic_sandbox_has_template_and_parent(const struct policy *policy,
                                             const struct sandbox_spec *spec);

/* Copies `spec`. Fails, and changes nothing, if its name, a listener or a source is taken. */
MUST_USE struct dynamic_sandbox *
dynamic_sandbox_add(struct policy *policy, const struct sandbox_spec *spec, struct error *error);

/* Removes and frees the sandbox. Its children must have been removed first. */
void dynamic_sandbox_remove(struct policy *policy, struct dynamic_sandbox *dynamic);

/* Returns the nonce of a dynamic sandbox, and 0 for NULL or a sandbox in the file. */
uint64_t sandbox_nonce(const struct sandbox *sandbox);

bool sandbox_descends_from(const struct sandbox *sandbox, const struct sandbox *ancestor);
