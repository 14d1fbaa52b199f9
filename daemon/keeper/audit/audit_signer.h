/*
 * The keeper's part in the audit log. It creates the files, signs the seals, and records
 * administrative actions in a file of its own.
 */
#pragma once

#include "certs/state.h"
#include "daemon/audit/write/writer.h"
#include "daemon/keeper/audit/seal_sender.h"
#include "policy/policy.h"

/*
 * The size and age at which files are rotated, and whether a full log makes workers refuse calls.
 */
struct audit_signer_terms {
	uint64_t file_size;
	int64_t file_age;
	bool full;
};

/* The zero value is closed. */
struct audit_signer {
	const struct state *state;
	char *folder;
	struct audit_file own;
	struct audit_writer *writer;
	char newest[sizeof((struct audit_file *)0)->name]; /* for the next file's header */
	struct list series;                                /* one for each worker; see series.h */
	struct audit_signer_terms terms;
	struct task *on_finished; /* scheduled when a writer has left a file; may be NULL */
	bool cannot_continue;
	struct seal_sender seals;
};

MUST_USE bool audit_signer_open(struct audit_signer *signer, const struct state *state,
                                struct error *error);

/* Seals the keeper's file for the last time, and waits until every seal is on disk. */
void audit_signer_close(struct audit_signer *signer);

MUST_USE bool audit_signer_create_file(struct audit_signer *signer, struct audit_file *file,
                                       const char *role, struct error *error);

/* Whether this file should be rotated. */
bool audit_signer_is_due(const struct audit_signer *signer, const struct audit_file *file);

/* Creates the file that follows `old`. It prints a failure itself. */
MUST_USE bool audit_signer_continue(struct audit_signer *signer, const struct audit_file *old,
                                    struct audit_file *next);

/* Moves the keeper to a new file if its present one is due. A failure leaves that one in use. */
void audit_signer_rotate_own(struct audit_signer *signer);

/* Signs a seal for this position. Returns false if the position does not match the file. */
MUST_USE bool audit_signer_seal(struct audit_signer *signer, struct audit_file *file,
                                const struct audit_position *position, bool last);

/* Returns this process's user, as records name users. The caller frees it. */
MUST_USE char *audit_signer_own_user(void);

/* An administrative action, for an `admin` record. All but `name` may be NULL or empty. */
struct admin_action {
	const char *name; /* such as "attach" */
	const char *user;
	const char *sandbox; /* if it is in force, its labels are recorded too */
	struct slice rule, grant;
	struct slice detail; /* a JSON object */
};

void audit_signer_record(struct audit_signer *signer, const struct policy *policy,
                         struct admin_action action);

/* The same for a record that the caller has built. It fills in the id, time, kind and policy. */
void audit_signer_record_act(struct audit_signer *signer, const struct policy *policy,
                             struct audit_call record);

/* Records a reload. `user` is NULL for a signal, and `failure` is NULL if the reload worked. */
void audit_signer_record_reload(struct audit_signer *signer, const struct policy *policy,
                                const char *user, const struct error *failure);
