/* What the `draft` commands share: the working folder's project, one draft and its changes. */
#pragma once

#include "daemon/cli/command.h"
#include "daemon/draft/changes.h"
#include "daemon/draft/commits.h"

/* Initialize it with REVIEW_NONE, and release it even after a failure. */
struct review {
	const struct invocation *invocation;
	char *state, *work;
	struct layout layout; /* tells which programs of the host no sandbox can have written */
	struct repository repository;
	struct project project; /* its root is that of the drafts */
	struct draft draft;
	struct changes changes;
	struct commits commits;
};

#define REVIEW_NONE(given)                                                                         \
	((struct review){.invocation = (given), .draft = DRAFT_NONE, .changes = CHANGES_NONE})

MUST_USE bool review_find_project(struct review *review, struct error *error);

/* Finds the project, and opens the draft that the first argument names. */
MUST_USE bool review_open(struct review *review, enum draft_access access, struct error *error);

/* Whether the arguments name paths. Commits are then left alone. */
bool review_has_paths(const struct review *review);

/* Finds the changes, and chooses those at the paths that the arguments name, or all. */
MUST_USE bool review_choose(struct review *review, struct error *error);

void review_release(struct review *review);
