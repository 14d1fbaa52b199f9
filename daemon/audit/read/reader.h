/* Reads the calls from all files in an audit folder, oldest first. It never changes the folder. */
#pragma once

#include "daemon/audit/read/calls.h"

struct audit_reader;

/* The zero value reads every call, in order, up to the present end of the log. */
struct audit_reader_options {
	/* An open call is not returned until it ends or its writer is gone. */
	bool follow;
	/* Lets a long call be returned late, when it ends, so that no second pass must find its end. */
	bool is_loose;
	/* Skips the files that were created before the second of this wall time. */
	int64_t created_since;
	/*
	 * Skips the files, and parts of files, that were written before this wall time. Some older
	 * calls may still be returned.
	 */
	int64_t since;
	/* Skips most calls of other sandboxes, unless it is empty. */
	struct slice sandbox;
	/* The callback may use audit_reader_progress(), but no other function here. */
	struct audit_progress_hook *hook;
};

MUST_USE struct audit_reader *audit_reader_new(const char *folder,
                                               struct audit_reader_options options);
void audit_reader_free(struct audit_reader *reader);
DEFINE_RELEASE(audit_reader_release, struct audit_reader, audit_reader_free)

/*
 * Picks up the folder's present files and their sizes. A missing folder counts as empty. Call this
 * before the first audit_reader_next(), and again after each AUDIT_STEP_NONE to follow the log.
 */
MUST_USE bool audit_reader_refresh(struct audit_reader *reader, struct error *error);

/* `*call` is valid until the reader is next used. */
MUST_USE enum audit_step audit_reader_next(struct audit_reader *reader,
                                           const struct audit_entry **call, struct error *error);

/* In bytes. */
struct audit_progress {
	uint64_t done, total;
};

struct audit_progress audit_reader_progress(const struct audit_reader *reader);

/*
 * The wall times of the oldest and the newest call, or 0. They are valid after AUDIT_STEP_NONE.
 * Calls that were skipped because of `since` count as made at that time.
 */
struct audit_span {
	int64_t first, last;
};

struct audit_span audit_reader_span(const struct audit_reader *reader);
