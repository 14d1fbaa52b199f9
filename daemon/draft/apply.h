/*
 * Writes a draft's changes to the host's files. Each file is replaced in one step, and leaves the
 * draft only when the host's copy is on the disk. So after an interruption, the same changes can be
 * found and applied again.
 */
#pragma once

#include "daemon/draft/changes.h"

/* Applies the chosen changes that are not left out, conflicts too. Open the draft for a change. */
MUST_USE bool apply_changes(struct changes *changes, struct draft *draft, struct error *error);
