/* The calls of all files in an audit folder, merged oldest first. It changes nothing there. */
#pragma once

#include "daemon/audit/read/calls.h"

struct audit_reader;

/* With `follow`, a call that is still open is kept back until it ends or its writer is gone. */
MUST_USE struct audit_reader *audit_reader_new(const char *folder, bool follow);
void audit_reader_free(struct audit_reader *reader);
DEFINE_RELEASE(audit_reader_release, struct audit_reader, audit_reader_free)

/* Leaves out the files that were made before the second of this wall time. Call it first. */
void audit_reader_skip_older(struct audit_reader *reader, int64_t wall);

/*
 * Spares itself the files, and parts of files, that were written before this wall time. Some older
 * calls may still come. Call it first.
 */
void audit_reader_start_at(struct audit_reader *reader, int64_t wall);

/* Spares itself most calls of other sandboxes, unless the name is empty. Call it first. */
void audit_reader_favour(struct audit_reader *reader, struct slice sandbox);

/* A beat may use audit_reader_progress(), and nothing else of the reader. Call it first. */
void audit_reader_set_pulse(struct audit_reader *reader, struct audit_pulse *pulse);

/* Lets a long call come late, when it ends. That spares a second pass, to find its end. */
void audit_reader_loosen_order(struct audit_reader *reader);

/*
 * Takes in what the folder holds now; a missing folder holds nothing. Call it first, and to follow
 * again after each AUDIT_STEP_NONE.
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
 * The wall times of the oldest call and of the newest, or 0. Ask after AUDIT_STEP_NONE. Calls that
 * audit_reader_start_at() spared count as made at that time.
 */
struct audit_span {
	int64_t first, last;
};

struct audit_span audit_reader_span(const struct audit_reader *reader);
