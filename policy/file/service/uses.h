/* Turns one item of a sandbox's `use` key into rules. */
#pragma once

#include "policy/file/loader.h"

/* Reads "NAME[-write][@HOST]". The caller adds the file and line to an error. */
MUST_USE const struct service_use *use_read(struct loader *loader, struct slice text,
                                            const struct node *node);
