/*
 * A draft's folder in the project store. It holds the upper layers of the overlays on a project,
 * which the sandbox wrote, beside keymoat's own notes about them.
 */
#pragma once

#include "daemon/sandbox/mounts/overlayfs.h"
#include "daemon/state/project_store.h"

/* Initialize it with DRAFT_NONE. */
struct draft {
	struct arena arena;
	const char *name, *folder;
	struct overlayfs files; /* on the project's root */
	struct overlayfs git;   /* on the repository, if that is outside the root; else zero */
	int lock;
};

#define DRAFT_NONE ((struct draft){.lock = -1})

enum draft_access {
	DRAFT_READ,   /* takes no lock, so a run may be writing the draft */
	DRAFT_CHANGE, /* fails while another command has the draft */
	DRAFT_CREATE, /* the same, and makes the draft if it is new */
};

/* Returns the root of the working folder's drafts: that of its repository or of its project. */
const char *draft_find_root(const struct project *project, const char *repository_root);

/* `repository` is the folder with git's objects, or NULL. Close the draft even after a failure. */
MUST_USE bool draft_open(struct draft *draft, const struct project *project, const char *repository,
                         const char *name, enum draft_access access, struct error *error);

void draft_close(struct draft *draft);

/* Returns the path of a file in the draft's folder. */
const char *draft_path(struct draft *draft, const char *name);

/* Deletes the draft, which must be open for a change. */
MUST_USE bool draft_discard(struct draft *draft, struct error *error);

struct draft_summary {
	const char *name;
	int64_t used; /* the wall time of its last run or application */
	bool is_busy;
};

/* Lists a project's drafts by name, followed by a row whose name is NULL. */
const struct draft_summary *draft_list(const struct project *project, struct arena *arena);

/*
 * Notes that a run is about to write the draft, with a line for each placeholder that it holds. If
 * an earlier run was killed, the time of that one stays.
 */
MUST_USE bool draft_begin_run(struct draft *draft, struct slice placeholders, struct error *error);

/* Returns the wall time at which the unfinished run began, or 0 if there is none. */
int64_t draft_run_start(struct draft *draft);

void draft_end_run(struct draft *draft);

/* Reads the placeholders of all the draft's runs. */
MUST_USE bool draft_read_placeholders(struct draft *draft, struct word_list *placeholders,
                                      struct error *error);
