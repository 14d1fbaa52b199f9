/*
 * The keeper's part in the audit log: it makes the files, signs the seals, and records its own
 * acts.
 */
#pragma once

#include "certs/state.h"
#include "daemon/audit/write/writer.h"
#include "daemon/keeper/audit/seal_sender.h"
#include "policy/policy.h"

/* When a writer goes on in another file, and whether it may begin calls at all. */
struct ledger_terms {
	uint64_t file_size;
	int64_t file_age;
	bool full;
};

/* The zero value is closed. */
struct ledger {
	const struct state *state;
	char *folder;
	struct audit_file own;
	struct audit_writer *writer;
	char newest[sizeof((struct audit_file *)0)->name]; /* for the next file's header */
	struct list series;                                /* of the workers */
	struct ledger_terms terms;
	struct task *on_finished; /* scheduled when a writer has left a file; may be NULL */
	bool cannot_continue;
	struct seal_sender seals;
};

MUST_USE bool ledger_open(struct ledger *ledger, const struct state *state, struct error *error);

/* Seals the keeper's file for the last time, and waits until every seal is on disk. */
void ledger_close(struct ledger *ledger);

MUST_USE bool ledger_create_file(struct ledger *ledger, struct audit_file *file,
                                 struct error *error);

/* Whether this file's writer should go on in another. */
bool ledger_is_due(const struct ledger *ledger, const struct audit_file *file);

/* Makes that other file. It reports a failure itself. */
MUST_USE bool ledger_continue(struct ledger *ledger, const struct audit_file *old,
                              struct audit_file *next);

void ledger_note_finished(struct ledger *ledger);

/* Rotates the files that are due by these terms, then tells the workers of a change. */
void ledger_set_terms(struct ledger *ledger, const struct ledger_terms *terms);

/* False if the position cannot be true of the file. */
MUST_USE bool ledger_seal(struct ledger *ledger, struct audit_file *file,
                          const struct audit_position *position, bool last);

/* Who this process is, as records name users. Free it. */
MUST_USE char *ledger_own_user(void);

/* An `admin` record. `user` is NULL for a signal, and `failure` unless the act was refused. */
void ledger_record(struct ledger *ledger, const char *action, const char *user,
                   const struct policy *policy, const struct error *failure);

/* The same for an act with more to say. It fills in the id, time, kind and policy. */
void ledger_record_act(struct ledger *ledger, const struct policy *policy, struct audit_call act);
