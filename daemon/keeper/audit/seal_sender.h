/*
 * Sends seals to the syncer, and starts a syncer when none runs. Most seals may be lost, because a
 * later one covers the same lines. A file's last seal may not: without it, the next file's seals
 * would make the file look truncated. So each last seal is kept until it is seen on disk, and a new
 * syncer gets the kept ones first.
 */
#pragma once

#include "daemon/audit/write/file.h"
#include "daemon/helpers/child.h"

/* The zero value is ready. */
struct seal_sender {
	struct child syncer;
	struct list last_seals; /* oldest first */
};

/* `folder` holds the file, whose descriptors the caller may close afterwards. */
void seal_sender_send(struct seal_sender *sender, const char *folder, const struct audit_file *file,
                      struct slice line, bool last);

/* Waits until every seal is on disk, or cannot be. */
void seal_sender_close(struct seal_sender *sender);
