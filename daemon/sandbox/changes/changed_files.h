/* Tells the user which files changed during a run that the host's tools would run. */
#pragma once

#include "daemon/sandbox/mounts/view.h"
#include "policy/secrets/source.h"

/*
 * Prints the list, unless it is empty. It searches `depth` levels below `root`, in the places that
 * the view makes writable. `since` is a wall time. The last list has further files and folders that
 * git would run or obey.
 */
void changed_files_report(const struct view *view, const char *root, int depth, int64_t since,
                          struct word_list named_by_git);
