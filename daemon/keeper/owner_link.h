/* A private daemon's end of the channel to its owner, `keymoat run`. See private.h. */
#pragma once

#include "daemon/keeper/approvals/pending.h"
#include "daemon/keeper/secrets/refresher.h"

enum private_message {
	TO_OWNER_PLACEHOLDER = 1, /* one for each secret of the sandbox, in order */
	TO_OWNER_STARTED,
	FROM_OWNER_ATTACH, /* the namespace's inode, the run's id, its project; the namespace's sockets
	                    */
	TO_OWNER_ATTACHED,
	FROM_OWNER_TOOL,  /* a tool's name; the channel to its bridge. It comes before attaching. */
	FROM_OWNER_END,   /* the run's id, and the detail of its record */
	TO_OWNER_PENDING, /* a request awaits approval; the host of a held call, or else nothing */
};

struct owner_link {
	struct runtime *runtime; /* its `run` and `project` are set here */
	struct attachments *attachments;
	struct refresher *refresher;
	struct pending *pending;
	struct channel_owner handlers; /* set only `ended`, which runs when the owner has gone */

	struct channel channel;
	struct sync_waiter attached;
	struct pending_observer observer;
};

/* Takes over `fd`, and ends the owner's private_await(). `gathered` must have its placeholders. */
void owner_link_open(struct owner_link *link, int fd, const struct snapshot *gathered);

/* Does nothing if it was never opened. */
void owner_link_close(struct owner_link *link);
