/* Sends the workers the snapshot that is in force, with its sockets, and then each change to it. */
#pragma once

#include "daemon/keeper/sandboxes/attachments.h"
#include "daemon/keeper/sandboxes/ports.h"

struct publisher {
	const struct runtime *runtime;
	const struct attachments *attachments;
	const struct ports *ports;
	struct workers *workers;

	int snapshot_fd; /* the exported snapshot; -1 at first, and after a secret or sandbox changes */
};

/* Takes over a fresh export of the snapshot in force, and sends it to every worker. */
void publisher_adopt(struct publisher *publisher, int snapshot_fd);

/* For a new worker. The first must succeed before the second is called. */
MUST_USE bool publisher_prepare(struct publisher *publisher, struct error *error);
void publisher_send_all(const struct publisher *publisher, struct channel *worker);

/* Unlike the other changes, this one is not confirmed until the caller calls workers_sync(). */
void publisher_send_secret(struct publisher *publisher, size_t index);

void publisher_add_sandbox(struct publisher *publisher, const struct dynamic_sandbox *dynamic);
void publisher_remove_sandbox(struct publisher *publisher, const struct dynamic_sandbox *dynamic);
