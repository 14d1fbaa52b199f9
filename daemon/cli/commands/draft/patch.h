/* Prints a draft's changes to the content of files. Terminal controls are printed as text. */
#pragma once

#include "daemon/draft/changes.h"

/* Prints each line after `prefix`. Tabs stay as they are. */
void patch_print_lines(const char *prefix, struct slice text);

/*
 * Prints a unified diff, if the change concerns the content of a regular file. With `is_text`, it
 * does so even if the file looks binary.
 */
MUST_USE bool patch_print(const struct changes *changes, const struct change *change, bool is_text,
                          struct error *error);
