/*
 * Reads the calls that have ended since a cursor's position. Unlike the audit reader, which merges
 * files by time, this reads one file after another and delivers each call at its end line. So an
 * offset in each file says exactly which calls have been delivered.
 */
#pragma once

#include "daemon/audit/export/cursor.h"

struct export_sink {
	/* The cursor is already past the call, and may be saved. Return false to stop reading. */
	bool (*take)(void *context, const struct audit_entry *call, struct error *error);
	void *context;
};

/*
 * Delivers the calls that the folder holds now, and advances the cursor. A call whose writer is
 * gone is delivered without an end. Warnings about damaged lines, and about files that were deleted
 * too early, go to standard error.
 */
MUST_USE bool export_tail(const char *folder, struct export_cursor *cursor, struct export_sink sink,
                          struct error *error);
