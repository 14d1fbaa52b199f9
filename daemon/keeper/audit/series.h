/* The series of audit files that one worker writes, each of which continues the one before. */
#pragma once

#include "daemon/ipc/messages.h"
#include "daemon/keeper/audit/audit_signer.h"

struct series {
	struct audit_signer *signer;
	struct link link;
	struct channel *worker;
	struct audit_file file, next;
	bool moving; /* `next` has been sent, and the worker has yet to leave `file` */
	bool closed; /* the worker has written its last record */
};

/* Creates the first file, before the worker starts. */
MUST_USE bool series_open(struct series *series, struct audit_signer *signer, struct error *error);

/* Call it once the worker has been sent that file. */
void series_start(struct series *series, struct channel *worker);

/* Call it when the worker has ended, or could not be started. */
void series_close(struct series *series);

/* Seals what the worker says it has written. Returns false if the worker must be killed. */
MUST_USE bool series_advance(struct series *series, const struct audit_position *position,
                             enum position_mark mark);

/* Rotates every file that is due under these terms, and tells the workers if the terms changed. */
void series_apply_terms(struct audit_signer *signer, const struct audit_signer_terms *terms);
