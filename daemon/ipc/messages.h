/*
 * The messages that keymoat's processes send each other. All of them run the same program, so the
 * format has no version. Each comment below lists a message's body and then, after a semicolon, its
 * descriptors. In a body, a name has a one-byte length, a blob has a two-byte length, and a number
 * takes eight bytes.
 */
#pragma once

#include "base/reader.h"
#include "daemon/audit/write/file.h"

/* Where a child finds its channel to the keeper. */
enum {
	CHILD_CHANNEL_FD = 3
};

/* The one argument that makes the program a child. */
#define ROLE_WORKER "--worker"
#define ROLE_SYNCER "--syncer"
#define ROLE_SWEEPER "--sweeper"
#define ROLE_METRICS_SERVER "--herald"

enum {
	TICKET_KEYS_SIZE = 80,
	SIGNING_QUESTION_NAMES = 5,
	SIGNING_QUESTION_MAX = SIGNING_QUESTION_NAMES * (1 + UINT8_MAX),
};

/* The sockets that are bound inside a sandbox's network namespace. */
enum netns_socket {
	NETNS_SOCKET_PROXY,
	NETNS_SOCKET_TRANSPARENT,
	NETNS_SOCKET_DNS_TCP,
	NETNS_SOCKET_DNS_UDP,
	NETNS_SOCKET_COUNT
};

enum message_type {
	/* Keeper to worker. */
	TO_WORKER_START =
		1,              /* number, position, ticket keys, leaf key; audit file, budgets, counters */
	TO_WORKER_SNAPSHOT, /* no body; a memory file with the snapshot */
	TO_WORKER_LISTENER, /* the address as a blob; the socket */
	TO_WORKER_ATTACH,   /* id, sandbox, run; the four sockets in the order of `enum netns_socket` */
	TO_WORKER_DETACH,   /* id */
	TO_WORKER_TOOL,     /* the tool's name, uncounted; the channel to its bridge */
	TO_WORKER_ADD_SANDBOX, /* what snapshot_encode_dynamic_sandbox() writes; its listeners follow */
	TO_WORKER_REMOVE_SANDBOX, /* name */
	TO_WORKER_GRANT,          /* what active_grant_encode() writes */
	TO_WORKER_REVOKE,         /* the grant's id, uncounted */
	TO_WORKER_REPLY,          /* the request's serial, an `enum reply` byte, its text as a name */
	TO_WORKER_SYNC,   /* a serial number, to confirm once all earlier messages are in force */
	TO_WORKER_SECRET, /* index in the snapshot, value; empty if the source fails */
	TO_WORKER_LEAF,   /* sandbox, host, from, until, certificate; empty if refused */
	TO_WORKER_FORGET_LEAVES, /* another CA signs from here on */
	TO_WORKER_SIGNING_KEY,   /* the question, then the key as a name; empty if refused */
	TO_WORKER_AUDIT_FILE,    /* position; the file to go on in */
	TO_WORKER_AUDIT_TERMS,   /* the size at which to rotate, a byte that says if the log is full */
	TO_WORKER_RETIRE,        /* accept no more, and end with the last connection */
	TO_WORKER_DRAIN,         /* the same, and close each connection once it is idle */
	TO_WORKER_STOP,          /* cut what is open and end */

	/* Worker to keeper. */
	FROM_WORKER_SYNCED,           /* the serial number */
	FROM_WORKER_LEAF,             /* sandbox, host */
	FROM_WORKER_SIGNING_KEY,      /* sandbox, host, date, region, service */
	FROM_WORKER_POSITION,         /* position, and one byte: an `enum position_mark` */
	FROM_WORKER_GRANT_SPENT,      /* the id, uncounted, of a grant that has no byte left */
	FROM_WORKER_APPROVAL_REQUEST, /* what approval_request_encode() writes, or its last piece */
	FROM_WORKER_APPROVAL_PIECE,   /* an earlier piece, if that is too long for one message */
	FROM_WORKER_WITHDRAWAL,       /* the request's serial, sandbox */

	/* Keeper to syncer. */
	TO_SYNCER_SEAL, /* the line; the audit file, the file of seals */

	/* Between keeper and sweeper. */
	TO_SWEEPER_SWEEP,   /* max_size, keep, a drop_oldest byte, seal key, the folder as a blob */
	FROM_SWEEPER_SWEPT, /* files and bytes left, files and bytes dropped, a fault as a blob */

	/* Between keeper and metrics server. */
	TO_METRICS_SERVER_FORGET,     /* close every listener */
	TO_METRICS_SERVER_LISTENER,   /* the socket */
	TO_METRICS_SERVER_PAGE,       /* why the daemon is not ready, or nothing; a file of metrics */
	TO_METRICS_SERVER_NO_PAGE,    /* the same without the file */
	FROM_METRICS_SERVER_QUESTION, /* asks for a page; at most one is unanswered */
};

enum position_mark {
	POSITION_REACHED,
	POSITION_MOVED,  /* the file ends there, and the worker goes on in the next */
	POSITION_CLOSED, /* the file ends there, and so does the worker */
};

enum {
	METRICS_PAGE_MAX = 6 * 1024 * 1024,
	AUDIT_TERMS_SIZE = 8 + 1,
	POSITION_SIZE = 8 + 8 + sizeof((struct audit_position *)0)->chain
};

void position_encode(struct buffer *out, const struct audit_position *position);
struct audit_position position_decode(struct reader *reader);
