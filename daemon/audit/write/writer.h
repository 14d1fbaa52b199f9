/*
 * Appends records to one audit file. Records are buffered in memory until audit_commit() writes
 * them. The writer opens nothing, and its only system call is write().
 */
#pragma once

#include "daemon/audit/record.h"
#include "daemon/audit/write/file.h"

struct audit_writer;

/* Borrows `fd`. `start` is the position of the file's end. */
MUST_USE struct audit_writer *audit_writer_new(int fd, const struct audit_position *start);
void audit_writer_free(struct audit_writer *writer);

/* Switches to another file. Every buffered record must have been committed. */
void audit_writer_move(struct audit_writer *writer, int fd, const struct audit_position *start);

MUST_USE struct audit_id audit_new_id(struct audit_writer *writer);

/* These record a call in two lines: one when it begins, and one when it ends. */
void audit_begin(struct audit_writer *writer, const struct audit_call *call);
void audit_end(struct audit_writer *writer, const struct audit_id *id,
               const struct audit_outcome *outcome);

/* Records in one line a call that ends as soon as it is decided, such as a refusal. */
void audit_whole(struct audit_writer *writer, const struct audit_call *call,
                 const struct audit_outcome *outcome);

/*
 * Writes the buffered records, and returns true if all are now in the file. Bytes that a full disk
 * did not take are kept for the next commit, so that no line is torn and the chain stays intact. To
 * bound that memory, begin no new call while the writer is stuck.
 */
MUST_USE bool audit_commit(struct audit_writer *writer);

/* Whether the last commit failed. */
bool audit_is_stuck(const struct audit_writer *writer);

/* Return the name that records use. The result is NULL for a bit that is not a flag. */
const char *audit_kind_name(enum audit_kind kind);
const char *audit_flag_name(unsigned flag);

/* The position after the last successful commit. */
const struct audit_position *audit_written(const struct audit_writer *writer);
