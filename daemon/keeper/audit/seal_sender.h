/*
 * Hands seals to the syncer, which it starts when there is none. Any seal may be lost, since a
 * later one covers the same lines, except a file's last: without that, the seals of the file's
 * successor would show it as cut. So each last seal is kept until it is seen on disk, and a new
 * syncer gets those first.
 */
#pragma once

#include "daemon/audit/write/file.h"
#include "daemon/keeper/workers/child.h"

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
