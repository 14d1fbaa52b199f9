/* Reads the `secrets` key of the configuration. */
#pragma once

#include "policy/file/loader.h"

/* Allocates room for every secret that the configuration, the project or the overlay names. */
void secrets_begin(struct loader *loader, const struct node *root);

value_reader read_secrets;

/* Defines a secret, whose name must be valid and new. `keys` may be NULL. */
MUST_USE bool secrets_add(struct loader *loader, const struct node *name, const struct node *keys);

/* Adds the named secret, if the file does not define it and the catalogue does. */
value_reader secrets_add_known;
