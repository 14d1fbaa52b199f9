/* A rule that is valid, but does not cover what it seems to. Each warning says what to write. */
#pragma once

#include "policy/policy.h"

/* `source` is "keymoat.yaml:31", or NULL for the file as a whole. Neither outlasts the call. */
typedef void warning_callback(const char *source, const char *message, void *context);

/* Prints it on standard error, and ignores the context. */
warning_callback warning_print;

/* Each of these makes every call before it returns, and opens no file. */

/* Warns of one rule, such as a grant's. */
void rule_warn(const struct policy *policy, const struct rule *rule, warning_callback *callback,
               void *context);

/*
 * Warns of the rules that the user wrote: in the file, in flags and in the user's own services.
 * Under `keymoat run`, it looks only at the sandbox that is run.
 */
void policy_warn_rules(const struct policy *policy, warning_callback *callback, void *context);
