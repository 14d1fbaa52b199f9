/* Helpers that read this machine's files, folders and PATH, for the other files in this folder. */
#pragma once

#include "base/arena.h"
#include "policy/find/find.h"

/* Returns the user's home folder, or NULL. */
const char *machine_home(void);

/*
 * Returns the folder above `folder`, or NULL where the search for a project's root stops: at
 * `home`, which some keep in git, and at a folder that others can write. Both paths are free of
 * links.
 */
MUST_USE const char *machine_climb(const char *folder, const char *home, struct arena *arena);

/* Returns the nearest folder with .git, from `work` upward, or NULL. */
MUST_USE const char *machine_find_repository(const char *work, struct arena *arena);

/*
 * Returns the folder in which an agent may have written: the outermost repository around the
 * working folder, or else that folder. Returns NULL in the home folder and those above it.
 */
MUST_USE const char *machine_find_project(struct arena *arena);

/* Whether an existing path leads into that folder. */
bool machine_is_in_project(const char *path);

/* The same, for only the working folder. */
bool machine_is_in_working_folder(const char *path);

/* Returns the first program with this name on PATH, outside the project's folders; or NULL. */
MUST_USE const char *machine_find_program(const char *name, struct arena *arena);

/* Returns the folder above the bin/ that holds the program, after following links; or NULL. */
MUST_USE const char *machine_find_installation(const char *program, struct arena *arena);

/* Reads a text file into `arena` as UTF-8. A missing file counts as empty. */
MUST_USE bool machine_read(const char *path, struct arena *arena, struct slice *text,
                           struct error *error);

/* Takes the next line, without its line break or the white space around it. */
struct slice machine_take_line(struct slice *text);

/*
 * Returns a sorted, NULL-ended list of the folder's paths, without hidden ones. On failure it
 * returns NULL and sets errno.
 */
MUST_USE const char **machine_list(const char *folder, struct arena *arena);

/* Returns the canonical URL without any credential, or NULL if it is not valid for a mirror. */
MUST_USE const char *machine_clean_url(struct slice url, struct arena *arena);

/*
 * Finds this registry's token in the user's .npmrc. Returns the file's path and sets `*key`, or
 * returns a variable's name if the file refers to one. Returns NULL if there is no token.
 */
MUST_USE const char *find_npm_token(const char *registry, struct arena *arena, const char **key);
