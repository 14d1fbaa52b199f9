/*
 * Gives a sandbox its own copy of each repository's configuration, so that `git push -u` works and
 * the host's git obeys none of it. Inside, a link to the copy is mounted on the file, and git
 * follows that link when it replaces the file. The project store keeps the keys that the sandbox
 * changed, for its next run.
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct run;

struct config_copy {
	struct config_copy *next;
	const char *path;     /* the host's file */
	const char *copy;     /* on the host, in a folder that the sandbox can write */
	const char *kind;     /* the name of its changes in the project store */
	struct slice host;    /* what the sandbox may see of the host's file */
	struct slice written; /* what we last wrote to the copy */
};

/* Makes the copies in the run's folder. Call it after layout_protect_git(). */
MUST_USE bool run_git_config_add(struct run *run, struct error *error);

/* Brings what the host has changed into the copies. */
void run_git_config_refresh(struct run *run);

/* Stores what the sandbox has changed. */
void run_git_config_save(struct run *run);
