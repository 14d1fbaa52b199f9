/*
 * Divides the loop's time fairly. The tasks of one share get one slice of each turn between them,
 * and the rest wait in order for later turns. So a thousand busy connections in one share delay
 * another share no longer than a few would. A share that overspends its slice waits for as many
 * turns as make up for that.
 */
#pragma once

#include "daemon/io/loop.h"

struct time_share {
	struct task_gate gate; /* a task of the WORK phase joins the share by pointing to this */
	struct list waiting;
	struct task drain;
	uint64_t turn;
	int64_t spent; /* in that turn, and overspent before it, in microseconds */
};

void time_share_init(struct time_share *share);

/*
 * Whether the running task of a share has used up a slice. Work that can be done in steps should
 * then schedule a task for the next step, and return.
 */
bool time_share_must_yield(void);

/* None of the share's tasks may be scheduled or running. */
void time_share_release(struct time_share *share);
