/* The option --draft: puts a draft's overlays on the project. Without it, these do nothing. */
#pragma once

#include "daemon/cli/commands/run/run_state.h"

/* Opens and locks the draft. The repository is known. */
MUST_USE bool run_draft_open(struct run *run, struct error *error);

/* Notes that the sandbox is about to write the draft. The placeholders are known. */
MUST_USE bool run_draft_begin(struct run *run, struct error *error);

/* Takes the bases of the new changes, and says how to review them. The sandbox has ended. */
void run_draft_finish(struct run *run);
