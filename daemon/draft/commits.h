/* Brings a draft's commits into the host's repository, and moves the host's branches to them. */
#pragma once

#include "daemon/draft/draft_git.h"

/* The draft's branches that have commits which the host's branch of that name lacks. */
struct commits {
	struct draft *draft;
	const struct repository *repository;
	struct draft_refs refs;
	struct draft_ref *head; /* what the draft has checked out, if it has moved that; or NULL */
};

/*
 * Checks the new objects and adds them to the host's repository. No ref changes. With `objects`,
 * they go to that folder instead, for this process and its children.
 */
MUST_USE bool commits_fetch(struct commits *commits, const char *objects, struct error *error);

/*
 * Whether the host's HEAD and the draft's each have commits that the other lacks. The draft's files
 * then belong to another history than the host's.
 */
bool commits_has_diverged(const struct commits *commits);

/*
 * Creates or fast-forwards each branch, and prints a line for it. If that would lose commits, or
 * the ref has a warning, the draft's go to the branch draft/NAME/BRANCH. Where the draft's HEAD is
 * ahead and has no warning, the host's HEAD and index follow it. No file of the working tree
 * changes.
 */
MUST_USE bool commits_apply(const struct commits *commits, struct error *error);
