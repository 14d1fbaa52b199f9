/* Reads value rules: the `values` of `require`, and the `arguments` of an entry. */
#pragma once

#include "policy/file/loader.h"

/* These take a binding. For `arguments`, its lists must have been read. */
value_reader read_values, read_arguments;

MUST_USE bool values_check_pattern(struct loader *loader, const struct node *node);

/* Lists checked patterns for a person. The policy owns the result. */
const char *values_describe_patterns(struct loader *loader, const struct node *list);
