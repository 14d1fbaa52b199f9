/* Lists how a draft's files differ from the host's, and which of the changes may be applied. */
#pragma once

#include "daemon/draft/bases.h"

enum change_kind {
	CHANGE_NONE, /* the draft has the path, and it is the same on the host */
	CHANGE_ADDED,
	CHANGE_DELETED,
	CHANGE_MODIFIED, /* the content, the target or the type; perhaps the mode too */
	CHANGE_MODE,
};

struct change {
	const struct layer_entry *entry;
	enum change_kind kind;
	const char *left_out; /* why it is never applied, or NULL */
	bool is_conflict;
	bool is_chosen; /* see changes_choose() */
};

/* Initialize it with CHANGES_NONE. */
struct changes {
	struct arena arena;
	struct layers layers;
	struct bases bases;
	struct change *items; /* sorted by path, so each folder comes before what it contains */
	size_t count;
};

#define CHANGES_NONE ((struct changes){.layers = LAYERS_NONE})

/*
 * `git_paths` has the paths, relative to the root, from which the host's git takes hooks and
 * configuration. Release the changes even after a failure.
 */
MUST_USE bool changes_find(struct changes *changes, struct draft *draft, struct word_list git_paths,
                           struct error *error);

/*
 * Chooses the changes at and below a path, and the new folders above them. "" is the root. Returns
 * false if there are none.
 */
bool changes_choose(struct changes *changes, const char *path);

/* Returns the permissions that the host's file gets. */
mode_t change_mode(const struct change *change);

void changes_release(struct changes *changes);
