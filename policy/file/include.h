/* Reads the `include` key, which joins other files to the configuration. */
#pragma once

#include "policy/file/loader.h"

/*
 * Returns a map with the keys of `root` and of every file that it includes, or NULL. It also fills
 * the policy's `included`.
 */
MUST_USE const struct node *include_join(struct loader *loader, const struct node *root);
