/*
 * Reads a draft's repository. The host's git never opens it: a git in a sandbox lists its branches
 * and packs its new objects, and the host's git checks that pack as it would a remote's.
 */
#pragma once

#include "daemon/draft/draft.h"
#include "daemon/sandbox/git/repository.h"

/* Starts the name of a branch that gets a draft's commits when the host's own branch must not. */
#define DRAFT_BRANCH_PREFIX "draft/"

struct draft_ref {
	const char *name; /* a branch without refs/heads/; NULL for a detached HEAD */
	const char *commit;
	bool is_head;
	const char *warning; /* why the user must read its commits before merging them, or NULL */
};

struct draft_refs {
	struct draft_ref *items;
	size_t count;
};

/* Whether the draft has written anything in the repository. */
bool draft_git_is_changed(struct draft *draft, const struct repository *repository);

/* Lists the draft's branches, and its HEAD if that is detached. */
MUST_USE bool draft_git_list(struct draft *draft, const struct repository *repository,
                             struct draft_refs *refs, struct error *error);

/*
 * Returns a file with a pack, at its start. `revisions` has a line for each wanted commit, and one
 * that starts with ^ for each that the host has.
 */
MUST_USE int draft_git_pack(struct draft *draft, const struct repository *repository,
                            struct slice revisions, struct error *error);

/* Parses lines of "COMMIT", "*" or a space, and "refs/heads/NAME" or "HEAD". */
MUST_USE bool draft_refs_parse(struct slice text, struct arena *arena, struct draft_refs *refs);
