/* Warns about rules that are valid but do not cover what they seem to, and says what to write. */
#pragma once

#include "policy/policy.h"

/* `source` is like "keymoat.yaml:31", or NULL for the whole file. Copy the strings to keep them. */
typedef void warning_callback(const char *source, const char *message, void *context);

/* Prints the warning on standard error, and ignores the context. */
warning_callback warning_print;

/* The functions below open no file, and run every callback before they return. */

/* Warns of one rule, such as a grant's. */
void rule_warn(const struct policy *policy, const struct rule *rule, warning_callback *callback,
               void *context);

/*
 * Warns of the rules that the user wrote: in the file, in flags and in the user's own services.
 * Under `keymoat run`, it looks only at the sandbox that is run.
 */
void policy_warn_rules(const struct policy *policy, warning_callback *callback, void *context);
