/* Reads the `limits` key of a sandbox. */
#pragma once

#include "policy/file/loader.h"

MUST_USE bool limits_read(struct loader *loader, const struct node *value, struct limits *limits);

/* These fill in only the limits that are not set yet. */
void limits_inherit(struct limits *limits, const struct limits *from);
struct limits limits_with_defaults(struct limits limits);
