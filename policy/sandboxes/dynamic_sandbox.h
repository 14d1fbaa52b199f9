/*
 * Sandboxes made at run time. Each follows one in the file, its template, and shares that one's
 * rules, so adding one takes constant time. They are the only part of a policy that changes, and
 * the lookups of policy.h find them.
 */
#pragma once

#include "policy/policy.h"

enum {
	DYNAMIC_SANDBOXES_MAX = 10000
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
