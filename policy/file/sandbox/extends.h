/* Resolves `extends`. A draft is a sandbox as it is written, before it inherits anything. */
#pragma once

#include "policy/file/loader.h"

/* A list of rule sets, secrets or other objects that several sandboxes can share. */
struct shared_list {
	const void **items;
	size_t count;
};

void shared_list_append(struct loader *loader, struct shared_list *list, struct shared_list more);

enum draft_list {
	DRAFT_ALLOW,
	DRAFT_ASK,
	DRAFT_DENY,
	DRAFT_QUIET,
	DRAFT_BINDINGS,
	DRAFT_PACKAGES,
	DRAFT_SECRETS,
	DRAFT_USES,
	DRAFT_TOOLS,
	DRAFT_SETTINGS,
	DRAFT_LIST_COUNT
};

struct draft {
	struct sandbox *sandbox;
	const struct node *name;
	struct shared_list lists[DRAFT_LIST_COUNT];
	struct limits limits;        /* each is 0 until it is set or inherited */
	struct shared_list defaults; /* the settings that come before all others */
	bool has_identity;
	bool
		is_project; /* it holds what a project's file adds, which replaces no entry of the user's */
	struct shared_list project_uses; /* not yet in `lists` */

	struct shared_list parents; /* of struct sandbox */
	enum {
		DRAFT_WAITING,
		DRAFT_OPEN,
		DRAFT_DONE
	} stage;
	size_t parents_done;
	struct draft *resume_next; /* the draft to resume when this one is done */
};

/* Completes each draft's sandbox. The drafts are in the order of the policy's sandboxes. */
MUST_USE bool drafts_resolve(struct loader *loader, struct draft *drafts, size_t count);
