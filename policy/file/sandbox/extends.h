/* Resolves `extends`. A builder holds a sandbox as it is written, until it has inherited the rest.
 */
#pragma once

#include "policy/file/loader.h"

/* A list of rule sets, secrets or other objects that several sandboxes can share. */
struct shared_list {
	const void **items;
	size_t count;
};

void shared_list_append(struct loader *loader, struct shared_list *list, struct shared_list more);

enum builder_list {
	BUILDER_ALLOW,
	BUILDER_ASK,
	BUILDER_DENY,
	BUILDER_QUIET,
	BUILDER_BINDINGS,
	BUILDER_PACKAGES,
	BUILDER_SECRETS,
	BUILDER_USES,
	BUILDER_TOOLS,
	BUILDER_SETTINGS,
	BUILDER_LIST_COUNT
};

struct sandbox_builder {
	struct sandbox *sandbox;
	const struct node *name;
	struct shared_list lists[BUILDER_LIST_COUNT];
	struct limits limits;        /* each is 0 until it is set or inherited */
	struct shared_list defaults; /* the settings that come before all others */
	bool has_identity;
	bool
		is_project; /* it holds what a project's file adds, which replaces no entry of the user's */
	struct shared_list project_uses; /* not yet in `lists` */

	struct shared_list parents; /* of struct sandbox */
	enum {
		BUILDER_WAITING,
		BUILDER_OPEN,
		BUILDER_DONE
	} stage;
	size_t parents_done;
	struct sandbox_builder *resume_next; /* the builder to resume when this one is done */
};

/* Completes each builder's sandbox. The builders are in the order of the policy's sandboxes. */
MUST_USE bool sandbox_builders_resolve(struct loader *loader, struct sandbox_builder *builders,
                                       size_t count);
