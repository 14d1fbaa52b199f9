/* Finds the git repository of the working folder, and shows all of it to the sandbox. */
#pragma once

#include "daemon/sandbox/mounts/layout.h"
#include "policy/secrets/source.h"

/* The paths are free of links, and the layout's view owns them. */
struct repository {
	const char *root;   /* has .git; the working folder if there is no repository */
	const char *folder; /* what .git is or points to; NULL if the pointer leads nowhere */
	const char *common; /* has the objects, the hooks and the configuration; or NULL */
	const char *git;    /* the host's program, which the sandbox cannot write; or NULL */
	/* The hooks and included files that the configuration names. These paths may have links. */
	struct word_list named_paths;
};

/* If `root` is a linked worktree, and its repository agrees, returns that .git folder; or NULL. */
const char *repository_find_main(const char *root, struct view *view);

/*
 * With `show`, this adds the repository to the view, and fails if .git points to a repository that
 * does not point back. Without it, this prints a notice if git will not work. Call it after
 * layout_add_named().
 */
MUST_USE bool repository_open(struct repository *repository, struct layout *layout, bool show,
                              struct error *error);

/*
 * Returns the entries for the files and folders of the working tree that the sandbox sees masked or
 * replaced, followed by NULL.
 */
const struct view_entry **repository_list_covered(const struct repository *repository,
                                                  struct view *view);
