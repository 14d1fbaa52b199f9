/* Loads a policy from a configuration file. */
#pragma once

#include "policy/file/input.h"
#include "policy/policy.h"

/*
 * If the input came from policy_input_read(), loading adds to it what the file needs from this
 * machine, so encode it only afterwards. For any other input, loading reads no file and no
 * variable. The policy does not point into `input`. An error starts "FILE:LINE: ".
 */
MUST_USE struct policy *policy_load(struct policy_input *input, struct error *error);

/*
 * Like policy_load(), but it reads on after an error, and reports each one. A file that is not
 * valid YAML has only one.
 */
MUST_USE struct policy *policy_check(struct policy_input *input, error_callback *report,
                                     void *context);

/* Reads only the key `services`. The policy holds the whole catalogue and nothing else. */
MUST_USE struct policy *policy_load_catalogue(struct policy_input *input, struct error *error);

/*
 * Reads only the key `state`, for commands that must work while the rest of the file is wrong. Sets
 * `*state` to an absolute path that the caller frees, or to NULL for the default folder.
 */
MUST_USE bool policy_load_state(struct policy_input *input, char **state, struct error *error);
