/* From a configuration file to a policy. */
#pragma once

#include "policy/file/input.h"
#include "policy/policy.h"

/*
 * An input from policy_input_read() gains what the file turns out to need from this machine, so
 * encode it afterwards. For any other, this reads no file and no variable. The policy keeps nothing
 * of `input`. An error starts "FILE:LINE: ".
 */
MUST_USE struct policy *policy_load(struct policy_input *input, struct error *error);

/* Reads the key `services` alone, and gives a policy that holds only the whole catalogue. */
MUST_USE struct policy *policy_load_catalogue(struct policy_input *input, struct error *error);

/*
 * Reads `state` alone, for the commands that must work while the rest of the file is wrong. It
 * gives an absolute path on the heap, or NULL for the default folder.
 */
MUST_USE bool policy_load_state(struct policy_input *input, char **state, struct error *error);
