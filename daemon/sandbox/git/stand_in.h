/*
 * Stand-ins for the masked files and folders of a repository. git fails on the usual mask of a
 * file, which is a device, and takes an empty folder's files as deleted. A stand-in holds the
 * versions in git's index, which the sandbox can read anyway. That of an untracked file cannot be
 * opened.
 *
 * They are filled in the sandbox. The host's git must not read an index and objects that a sandbox
 * wrote, since those can refer to any other repository.
 */
#pragma once

#include "daemon/sandbox/git/repository.h"

/* Creates them empty in `folder`, which is private to this run, and adds them to the view. */
MUST_USE bool stand_ins_add(struct view *view, const struct repository *repository,
                            const char *folder, struct error *error);

/* Call these in the sandbox, before the command starts and after it has ended. */
void stand_ins_prepare(void);
void stand_ins_finish(void);
