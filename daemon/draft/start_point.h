/*
 * Keeps a draft's HEAD and branches at the commits where the draft began. git in the sandbox soon
 * writes its own index. If the host's later commits still showed through, the next commit from that
 * index would undo them.
 */
#pragma once

#include "daemon/draft/draft_git.h"

/* Copies the host's HEAD and branches into a draft that has nothing of the repository yet. */
MUST_USE bool start_point_take(struct draft *draft, const struct repository *repository,
                               struct error *error);

/* Adds a line to `out` for each branch that was copied: its commit, a space and its full name. */
MUST_USE bool start_point_read(struct draft *draft, struct buffer *out, struct error *error);
