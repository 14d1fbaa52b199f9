/*
 * The network namespaces that sockets were planted in. The keeper holds those sockets, so that
 * they outlast any worker and any reload. Each change is recorded, then sent to the workers;
 * workers_await() tells when they all have it.
 */
#pragma once

#include "daemon/keeper/audit/audit_signer.h"
#include "daemon/keeper/runtime.h"
#include "daemon/keeper/workers/workers.h"

#include <sys/types.h>

struct attachments {
	const struct runtime *runtime;
	struct audit_signer *audit_signer;
	struct workers *workers;

	struct list all;
};

/* All is borrowed: the keeper makes its own copies, of the descriptors too. */
struct attachment_terms {
	const char *sandbox;
	const char *run;      /* for the records of its calls, or NULL */
	const int *sockets;   /* in the order of `enum netns_socket` */
	int pidfd;            /* it ends when this process does; -1 for none */
	pid_t pid;            /* to show: that process, or 0 */
	uint64_t netns;       /* to show: the namespace's inode */
	struct slice warning; /* to show, unless it is empty */
};

struct attachment {
	char id[13];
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

/* The result lasts until the loop next runs; keep its id instead. */
MUST_USE struct attachment *attachments_add(struct attachments *attachments,
                                            const struct attachment_terms *terms, const char *user,
                                            struct error *error);

/* NULL if there is none, as when it has ended by itself. */
struct attachment *attachments_find(const struct attachments *attachments, struct slice id);

/* Frees it. `user` is NULL if nobody asked. */
void attachments_remove(struct attachment *attachment, const char *user, const char *cause);

/* Removes those whose sandbox is not in the policy that is in force. */
void attachments_prune(struct attachments *attachments);

/* Removes those of one sandbox. */
void attachments_forget(struct attachments *attachments, const char *sandbox);

/* Closes all without a word to the workers, which finish their open calls. */
void attachments_close(struct attachments *attachments);

/* For a new worker. */
void attachments_send_all(const struct attachments *attachments, struct channel *worker);

/* Writes one JSON object. */
void attachment_describe(struct buffer *out, const struct attachment *attachment);
