/*
 * Creates and seals audit files, which is the keeper's job. Each writer has its own log,
 * NAME.jsonl. Beside it is NAME.seals, in which the keeper signs the position of the log's hash
 * chain.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "daemon/audit/format.h"

#include <openssl/types.h>
#include <time.h>

enum {
	AUDIT_DATE_SIZE = sizeof "20261225T100000"
};

struct audit_file {
	char name[AUDIT_FILE_NAME_SIZE]; /* without folder or ending */
	const char *role;
	int64_t created; /* a boot time */
	int log_fd, seals_fd;
	struct audit_position start;  /* after the header line, where the writer takes over */
	struct audit_position sealed; /* what the newest seal covers */
};

/*
 * Creates both files in `folder`, open for appending, and writes the header. `role` is "keeper" or
 * "worker". The header names `previous`, or the newest file in the folder if that is NULL. It also
 * names the few files that sort just before its own, so that verification notices if one is lost.
 * The log stays locked while any copy of `log_fd` is open, which tells readers that it may still
 * grow.
 */
MUST_USE bool audit_file_create(struct audit_file *file, const char *folder, const char *role,
                                const char *previous, EVP_PKEY *seal_key, struct error *error);

/* Like audit_file_create(), for the file that follows `old` when a log is rotated. */
MUST_USE bool audit_file_continue(struct audit_file *file, const char *folder,
                                  const struct audit_file *old, const char *previous,
                                  EVP_PKEY *seal_key, struct error *error);

/*
 * Adds a signed line for NAME.seals, to be appended once the log is synced. `last` says that the
 * writer has closed the file. A position before `sealed` or past the file's size is refused.
 */
MUST_USE bool audit_file_seal(struct audit_file *file, const struct audit_position *position,
                              bool last, EVP_PKEY *seal_key, struct buffer *line);

/* Whether the log was unlinked, so that nobody could read what is added to it. */
bool audit_file_is_deleted(const struct audit_file *file);

/* Returns the size of the log, or 0 if fstat() fails. */
uint64_t audit_file_size(const struct audit_file *file);

void audit_file_close(struct audit_file *file);

/* Writes the prefix of the name that a file gets if it is created at this time. */
void audit_file_date(char (*date)[AUDIT_DATE_SIZE], time_t when);

/* Whether keymoat could have chosen this name, which has no ending. */
bool audit_file_is_name(struct slice name);
