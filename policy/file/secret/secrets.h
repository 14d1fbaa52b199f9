/* Reads the `secrets` key of the configuration. */
#pragma once

#include "policy/file/loader.h"

/* Allocates room for the secrets of `section`, which may be NULL, and of the overlay. */
void secrets_begin(struct loader *loader, const struct node *section);

value_reader read_secrets;

/* Adds the named secret, if the file does not define it and the catalogue does. */
value_reader secrets_add_known;
