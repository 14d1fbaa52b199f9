/* Reads a secret's name and places, which both the configuration and service files contain. */
#pragma once

#include "policy/file/loader.h"

/* Whether `name` is a valid name for an environment variable. */
bool secrets_is_variable(struct slice name);

/* Whether `name` is valid, and is not a variable that a sandbox needs for its own settings. */
bool secrets_is_free_variable(struct slice name);
MUST_USE bool secrets_check_name(struct loader *loader, const struct node *name);

/* Returns the Authorization header, which is the place of a secret that has no `in` key. */
struct places secrets_default_places(void);
MUST_USE bool secrets_read_places(struct loader *loader, const struct node *list,
                                  struct places *places);
