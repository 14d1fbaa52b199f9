/*
 * Runs the `decider` command, and asks it about one held call at a time. The keeper never waits for
 * it. The command is started when a call first needs it, and again after it has failed.
 */
#pragma once

#include "daemon/io/loop.h"
#include "daemon/keeper/runtime.h"

#include <sys/types.h>

enum decision {
	DECISION_ALLOW,
	DECISION_REFUSE,
	DECISION_ASK,   /* a person is to decide */
	DECISION_FAILED /* the command was silent, ended, or wrote something that is not an answer */
};

enum {
	DECIDER_ID_MAX = 32
};

/* One held call. The texts are borrowed until `decided` runs or the question is withdrawn. */
struct decider_question {
	struct link link;
	const char *id, *json;
	/* Runs once, from the loop. `cause` is NULL unless the command failed. */
	void (*decided)(struct decider_question *question, enum decision decision, const char *cause);
};

/* Set `runtime` and zero the rest. */
struct decider {
	const struct runtime *runtime;

	struct list waiting;               /* of struct decider_question */
	struct decider_question *question; /* the one that the command has; NULL if it was withdrawn */
	char awaited[DECIDER_ID_MAX];      /* its id; empty if no answer is due */
	struct decider_process *process;   /* NULL while none runs */
	struct list killed;                /* processes that are not reaped yet */
	struct timer timer;                /* for the answer, or for the pause after a failure */
	struct task next;
};

void decider_ask(struct decider *decider, struct decider_question *question);

/* Does nothing if the question is not waiting for a decision. */
void decider_withdraw(struct decider *decider, struct decider_question *question);

/* After a reload, ends the command. The one that is now configured gets the open questions. */
void decider_restart(struct decider *decider);

/* Call it after SIGCHLD. */
void decider_reap(struct decider *decider);

/* Ends the command. Withdraw every question first. May be called twice. */
void decider_release(struct decider *decider);
