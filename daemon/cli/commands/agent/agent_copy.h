/* The copying of the user's files into the sandbox's home. */
#pragma once

#include "daemon/cli/commands/agent/agent_run.h"

enum {
	AGENT_FILE_MAX = 16 * 1024 * 1024
};

/*
 * The project store keeps a list of what was copied into each home, so that what the user removes
 * goes from the copy too. An item is a file's path below the home, or for a settings file its path,
 * a line end and a top-level key or an item of `only`.
 */
struct agent_copy {
	struct agent_run *self;
	struct run *run;
	struct word_list earlier; /* the items of the last run */
	struct table copied;      /* has the items of this one as keys */
	/* These join the view last. Before, a link in a frozen folder would pass for a trusted one. */
	struct view guards;
	size_t bytes;
};

/* `item` must last as long as `copy`. */
void agent_copy_note(struct agent_copy *copy, const char *item);

/*
 * Returns the path without links, or NULL if it is missing or must not be copied. The original
 * becomes read-only for a sandbox that could write it.
 */
const char *agent_copy_resolve(struct agent_copy *copy, const char *path);

/* Has an original frozen or hidden, in case the sandbox sees its folder. */
void agent_copy_guard(struct agent_copy *copy, enum view_kind kind, const char *path);

/* Brings one settings file up to date. A failure only prints a notice. */
void agent_copy_settings(struct agent_copy *copy, const struct agent_file *file);
