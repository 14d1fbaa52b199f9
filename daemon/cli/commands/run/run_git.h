/* The steps that make git work in a run. Call these functions in the order listed. */
#pragma once

#include "daemon/cli/commands/run/run_state.h"

/* Finds the repository, and shows it under `repo`. The view has the paths of `ro` and `rw`. */
MUST_USE bool run_git_open(struct run *run, struct error *error);

/* Adds git's settings and files. The view has everything else. */
MUST_USE bool run_git_add(struct run *run, struct error *error);

/* Cleans up after the sandbox, and lists the changed files that the host's tools would run. */
void run_git_finish(struct run *run);

void run_git_release(struct run_git *git);
