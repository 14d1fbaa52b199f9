/*
 * Attachments: the network namespaces that the daemon serves through sockets bound inside them. The
 * keeper holds those sockets, so that they outlast any worker and any reload. Each change is
 * recorded and then sent to the workers. Use workers_await() to learn when they all have it.
 */
#pragma once

#include "daemon/keeper/audit/audit_signer.h"
#include "daemon/keeper/runtime.h"
#include "daemon/keeper/workers/workers.h"
#include "daemon/state/grant_table.h"

#include <sys/types.h>

struct attachments {
	const struct runtime *runtime;
	struct audit_signer *audit_signer;
	struct workers *workers;

	struct list all;
	struct table by_id;
};

/* Every field is borrowed. attachments_add() makes its own copies, also of the descriptors. */
struct attachment_terms {
	const char *sandbox;
	const char *run;      /* the run's id for the audit log, or NULL */
	const int *sockets;   /* in the order of `enum netns_socket` */
	int pidfd;            /* the attachment ends when this process does; -1 for none */
	pid_t pid;            /* for display: that process, or 0 */
	uint64_t netns;       /* for display: the namespace's inode */
	struct slice warning; /* for display; may be empty */
};

struct attachment {
	char id[SHORT_ID_SIZE];
	char *sandbox, *run, *warning;
	int sockets[NETNS_SOCKET_COUNT];
	int pidfd;
	pid_t pid;
	uint64_t netns;

	struct attachments *attachments;
	struct link link;
	struct watch watch;
	struct task ended;
};

/* The attachment may be freed once the loop runs again, so keep its id and not the pointer. */
MUST_USE struct attachment *attachments_add(struct attachments *attachments,
                                            const struct attachment_terms *terms, const char *user,
                                            struct error *error);

/* Frees the attachment. `user` is NULL if no user asked for the removal. */
void attachments_remove(struct attachment *attachment, const char *user, const char *cause);

/* Removes the attachments whose sandbox is not in the policy that is in force. */
void attachments_prune(struct attachments *attachments);

/* Removes the attachments of one sandbox. */
void attachments_forget(struct attachments *attachments, const char *sandbox);

/* Closes all attachments without telling the workers, so that they finish their open calls. */
void attachments_close(struct attachments *attachments);

/* Sends every attachment to one worker. */
void attachments_send_all(const struct attachments *attachments, struct channel *worker);

/* Writes one JSON object. */
void attachment_describe(struct buffer *out, const struct attachment *attachment);
