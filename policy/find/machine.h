/* What the finders share. */
#pragma once

#include "base/arena.h"
#include "policy/find/find.h"

/* The user's home folder, or NULL. */
const char *machine_home(void);

/*
 * Whether an existing path leads into the working folder, where an agent may write. The home folder
 * and those above it do not count as working folders.
 */
bool machine_is_in_working_folder(const char *path);

/* The first such program on PATH, but for the project's folders there; or NULL. */
MUST_USE const char *machine_find_program(const char *name, struct arena *arena);

/* The folder that holds the bin/ in which this program really is, or NULL. */
MUST_USE const char *machine_find_installation(const char *program, struct arena *arena);

/* A text file, in `arena` and as UTF-8. One that is missing is empty. */
MUST_USE bool machine_read(const char *path, struct arena *arena, struct slice *text,
                           struct error *error);

/* Takes a line, without its end or the blanks around it. */
struct slice machine_take_line(struct slice *text);

/* The paths in a folder, but for hidden ones, sorted and followed by NULL. Or NULL, with errno. */
MUST_USE const char **machine_list(const char *folder, struct arena *arena);

/* A mirror's canonical URL, without any credential; or NULL if it cannot be one. */
MUST_USE const char *machine_clean_url(struct slice url, struct arena *arena);

/*
 * Where the user's .npmrc has the token of the registry at this URL: its own path and `*key`, or
 * just a variable's name. NULL if it has none.
 */
MUST_USE const char *find_npm_token(const char *registry, struct arena *arena, const char **key);
