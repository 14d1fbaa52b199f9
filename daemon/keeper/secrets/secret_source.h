/*
 * Keeps one source of secrets up to date: a variable, a file, a command or an endpoint. Secrets
 * that use different fields of a source share it, so their values change together. A source
 * outlasts a reload.
 */
#pragma once

#include "daemon/keeper/runtime.h"
#include "daemon/keeper/secrets/fetch_process.h"
#include "daemon/keeper/secrets/file_watch.h"

/* One field of a source, which is the value of one or more secrets. */
struct secret_field {
	struct link link;
	char *pointer;       /* a JSON pointer, or NULL for the source's default */
	struct secret value; /* empty if there is none to use */
	char *fault;         /* why the last try failed; an older value may still be in use */
	bool is_unreported;  /* the fault has not been printed yet */
	bool tried;
	bool wanted; /* the policy in force uses it */
};

/* What all sources share. */
struct source_services {
	const struct runtime *runtime;
	struct list fetch_processes;
	struct file_watch file_watch;
	struct task changed; /* scheduled when a value or a fault changes, or a fetch ends */
};

struct secret_source {
	struct link link;
	struct source_services *services;
	struct slice identity;
	struct list fields;

	/* One of the secrets that use this source, and the snapshot that holds that secret. */
	const struct snapshot *snapshot;
	const struct secret_spec *secret;
	int64_t refresh, timeout; /* the shortest and the longest among those secrets */

	struct timer timer;
	struct task task;

	struct watched_file file;
	int64_t unreadable_since; /* by the steady clock; 0 if the file was read */

	struct fetch_process *fetch_process; /* the one fetch under way, or NULL */
	bool awaited;                        /* a start or a reload waits for this try */
	struct secret lease;
	int64_t fetched, expires, retry; /* by the boot clock; 0 for none */
	unsigned failures;               /* in a row */
};

/* It copies the identity, and does nothing until secret_source_read() or secret_source_resume(). */
MUST_USE struct secret_source *secret_source_new(struct source_services *services,
                                                 struct slice identity,
                                                 const struct snapshot *snapshot,
                                                 const struct secret_spec *secret);

/* Revokes the source's lease. The source's snapshot must still exist. */
void secret_source_free(struct secret_source *source);

/* Finds the field with this pointer, or adds it. */
struct secret_field *secret_source_field(struct secret_source *source, const char *pointer);

/* Frees the fields that are not wanted. */
void secret_source_prune(struct secret_source *source);

/* Reads a local source now. A failure withdraws its values without delay. */
void secret_source_read(struct secret_source *source);

/* After a start or a reload: watches a file, or fetches what has not been tried or has failed. */
void secret_source_resume(struct secret_source *source);
