/*
 * The bases of a draft: for each path that it changed, what the host had there at the time. They
 * show whether the host has changed the same file since. They are taken when a run ends and only
 * for the paths in the draft, so their cost does not depend on the size of the project.
 */
#pragma once

#include "daemon/draft/layers.h"

struct base {
	const char *path;
	int64_t since;  /* a wall time; a later change on the host is one that the draft has not seen */
	uint64_t inode; /* of the host's file, or 0 if there was none */
	bool is_folder;
};

/* The zero value is empty. */
struct bases {
	struct arena arena;
	struct table by_path;
	bool is_changed; /* they differ from what is stored */
};

/* Reads the stored bases, and takes those of the paths that an unfinished run has added. */
MUST_USE bool bases_read(struct bases *bases, struct draft *draft, const struct layers *layers,
                         struct error *error);

/* Stores them, and notes that no run is unfinished. The draft must be open for a change. */
MUST_USE bool bases_write(struct bases *bases, struct draft *draft, struct error *error);

void bases_release(struct bases *bases);

/* Whether the host has changed, created or deleted this file since the draft changed it. */
bool bases_is_conflict(const struct bases *bases, const struct layer_entry *entry);

/* Gives a folder of the host's its own base, so that writing in it is not taken for a rename. */
void bases_add_folder(struct bases *bases, const struct layer_entry *entry);

/* Makes the host's present file the base of a path. */
void bases_renew(struct bases *bases, const char *path, const struct stat *host);

/* Drops the bases of the paths that are no longer in the draft. */
MUST_USE bool bases_prune(struct bases *bases, const struct layers *layers, struct error *error);

/* Parses a stored base. `base->path` points into `text`. */
MUST_USE bool base_parse(const char *text, struct base *base);
