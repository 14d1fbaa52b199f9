/*
 * A project's own file, .keymoat.yaml. Whoever can write to the repository chooses its text, so
 * this module lists what it may hold, and refuses everything else.
 */
#pragma once

#include "policy/file/loader.h"

enum {
	PROJECT_FILE_MAX = 256 * 1024
};

/* Like document_parse(), with the lower limits of this file. The root is a map or null. */
MUST_USE const struct node *project_parse(struct slice text, const char *path, struct arena *arena,
                                          struct error *error);

/* Says what a key does, in words that its value can follow. NULL if the key is not permitted. */
const char *project_describe_key(struct slice key);

/* Sets the loader's `project`, if the overlay has such a file. */
MUST_USE bool project_open(struct loader *loader);

/*
 * Refuses what the file may not hold, and defines its secrets. Sets `*section` to a map of the keys
 * of a sandbox, in which `secrets` is a list of names. Define the user's secrets first.
 */
MUST_USE bool project_read(struct loader *loader, const struct node **section);

/*
 * Refuses a service of the project's that would change where one of the sandbox's secrets goes.
 * Call it while the sandbox has only the user's services, and before its secrets are bound to them.
 */
MUST_USE bool project_check_use(struct loader *loader, const struct sandbox *sandbox,
                                const struct service_use *use);
