/*
 * Appends records to one audit file. Records gather in memory, and audit_commit() writes them all
 * at once. It opens nothing and makes no system call but write().
 */
#pragma once

#include "daemon/audit/record.h"
#include "daemon/audit/write/file.h"

struct audit_writer;

/* Borrows `fd`. `start` is the position of the file's end. */
MUST_USE struct audit_writer *audit_writer_new(int fd, const struct audit_position *start);
void audit_writer_free(struct audit_writer *writer);

/* Goes on in another file. All that has gathered must have been committed. */
void audit_writer_move(struct audit_writer *writer, int fd, const struct audit_position *start);

MUST_USE struct audit_id audit_new_id(struct audit_writer *writer);

/* A call that goes on, and later its end. */
void audit_begin(struct audit_writer *writer, const struct audit_call *call);
void audit_end(struct audit_writer *writer, const struct audit_id *id,
               const struct audit_outcome *outcome);

/* A call that is over as it is decided, in one line. */
void audit_whole(struct audit_writer *writer, const struct audit_call *call,
                 const struct audit_outcome *outcome);

/*
 * Writes what has gathered; true if all of it is now in the file. What a full disk did not take
 * is kept for the next commit, so that no line is torn and the chain stays whole. To bound that
 * memory, begin no new call while the writer is stuck.
 */
MUST_USE bool audit_commit(struct audit_writer *writer);

/* Whether the last commit failed. */
bool audit_is_stuck(const struct audit_writer *writer);

/* As records spell them. NULL for a bit that is no flag. */
const char *audit_kind_name(enum audit_kind kind);
const char *audit_flag_name(unsigned flag);

/* Where the last commit that succeeded ended. */
const struct audit_position *audit_written(const struct audit_writer *writer);
