/*
 * The project store: what the user has accepted for each project. It is in the state folder, which
 * no sandbox can see. For each project and each kind of thing, it holds one list of texts.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "policy/secrets/source.h"

#define PROJECT_STORE_FOLDER "projects"

/* The kinds. Each is the name of a file, and the module that writes it says what its items are. */
#define PROJECT_TRUSTED "trusted"   /* .keymoat.yaml, as `trust` accepted it */
#define PROJECT_RULES "rules"       /* from `approve --always` */
#define PROJECT_SERVICES "services" /* the package services and forges that `agent` offered */
#define PROJECT_DOTENV "dotenv"     /* digests of the known values in dotenv files */
#define PROJECT_WRITABLE "writable" /* an empty list, if a sandbox has been able to write here */

/* Both paths are absolute and borrowed. */
struct project {
	const char *state; /* the state folder, which need not exist yet */
	const char *root;  /* free of links */
};

/*
 * Returns the root of the project that the working folder `work` belongs to: the nearest folder,
 * from `work` upward, that has .git, .keymoat.yaml or a trusted file in the store. The search stops
 * before the home folder, and before a folder of another user. If it finds none, the root is
 * `work`.
 */
MUST_USE const char *project_find_root(const char *state, const char *work, struct arena *arena);

/*
 * Reads a list into `arena`. If none was ever written, `items->words` is NULL. A damaged file, or
 * one of another version, is an error.
 */
MUST_USE bool project_store_read(const struct project *project, const char *kind,
                                 struct arena *arena, struct word_list *items, struct error *error);

/* Whether the list was ever written. */
bool project_store_has(const struct project *project, const char *kind, struct arena *arena);

/* Replaces a list, durably. If `items.words` is NULL, it is as if none had ever been written. */
MUST_USE bool project_store_write(const struct project *project, const char *kind,
                                  struct word_list items, struct error *error);

/* Appends the items that the list lacks. Several processes may do so at once. */
MUST_USE bool project_store_add(const struct project *project, const char *kind,
                                struct word_list items, struct error *error);

/* Removes one item, and sets `*was_there`. Several processes may do so at once. */
MUST_USE bool project_store_remove(const struct project *project, const char *kind,
                                   const char *item, bool *was_there, struct error *error);

/* Returns the folder of all that is stored for a project. It need not exist yet. */
const char *project_store_folder(const struct project *project, struct arena *arena);

/* These read and write a list in the same format at any path. The caller does the locking. */
MUST_USE bool project_store_read_file(const char *path, struct arena *arena,
                                      struct word_list *items, struct error *error);
MUST_USE bool project_store_write_file(const char *path, const char *root, struct word_list items,
                                       struct error *error);
