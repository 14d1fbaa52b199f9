/* A sandbox as it is written, before it has taken over what it extends. */
#pragma once

#include "policy/file/loader.h"

/* Pointers to things that sandboxes share. */
struct shared_list {
	const void **items;
	size_t count;
};

enum draft_list {
	DRAFT_ALLOW,
	DRAFT_ASK,
	DRAFT_DENY,
	DRAFT_BINDINGS,
	DRAFT_SECRETS,
	DRAFT_USES,
	DRAFT_LIST_COUNT
};

struct draft {
	struct sandbox *sandbox;
	const struct node *name;
	struct shared_list lists[DRAFT_LIST_COUNT];
	struct limits limits; /* each is 0 until it is set or inherited */
	bool has_mode;        /* set or inherited */
	bool has_identity;

	struct shared_list parents; /* of struct sandbox */
	enum {
		DRAFT_WAITING,
		DRAFT_OPEN,
		DRAFT_DONE
	} stage;
	size_t parents_done;
	struct draft *waiter; /* which goes on once this one is done */
};

/* Completes each draft's sandbox. The drafts are in the order of the policy's sandboxes. */
MUST_USE bool drafts_resolve(struct loader *loader, struct draft *drafts, size_t count);
