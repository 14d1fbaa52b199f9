/* Finds and reads the files of a project that may have secrets. */
#pragma once

#include "daemon/cli/commands/run/dotenv/dotenv_state.h"

/* Fills in `files`. The run's policy must be loaded, and `names` and `stored` must be set. */
MUST_USE bool dotenv_files_find(struct run *run, struct error *error);

/* Returns the file that a path leads to, or NULL. */
struct dotenv_file *dotenv_files_get(const struct dotenv *dotenv, const char *path);

/* Whether this is a dotenv source that a sandbox in this project could have written. */
bool dotenv_files_is_in_project(const struct run *run, const struct source_spec *source);
