/* A private daemon's end of the channel to its owner, `keymoat run`. See private.h. */
#pragma once

#include "daemon/keeper/secrets/refresher.h"

enum private_message {
	TO_OWNER_PLACEHOLDER = 1, /* one for each secret of the sandbox, in order */
	TO_OWNER_STARTED,
	FROM_OWNER_ATTACH, /* the namespace's inode, the run's id; the namespace's sockets */
	TO_OWNER_ATTACHED,
};

struct owner_link {
	const struct runtime *runtime;
	struct attachments *attachments;
	struct refresher *refresher;
	struct channel_owner handlers; /* set only `ended`, which runs when the owner has gone */

	struct channel channel;
	struct sync_waiter attached;
};

/* Takes over `fd`, and ends the owner's private_await(). `gathered` must have its placeholders. */
void owner_link_open(struct owner_link *link, int fd, const struct snapshot *gathered);

/* Does nothing if it was never opened. */
void owner_link_close(struct owner_link *link);
