/* Reads what a draft's commits change. The host's git must be able to read their objects. */
#pragma once

#include "daemon/draft/draft_git.h"

enum history_form {
	HISTORY_SUMMARY, /* each commit's subject, and the names of its files */
	HISTORY_PATCH,   /* each commit's message and diff */
};

/* Replaces `out` with git's log of one ref's new commits. The sandbox chose the text. */
MUST_USE bool history_describe(const struct repository *repository, const struct draft_ref *ref,
                               enum history_form form, struct buffer *out, struct error *error);

/*
 * Sets the ref's `warning` if its new commits change what `draft apply` leaves out of the files:
 * hooks, git's configuration or a file with a placeholder.
 */
MUST_USE bool history_check(struct draft *draft, const struct repository *repository,
                            struct draft_ref *ref, struct error *error);
